package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile returns a file's bytes for ReadMapping. It stops early in one that is too large.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxBytes+1))
}

// ReadMapping returns the top-level entries of a file, with aliases and merge keys resolved.
// An empty file has none. The name is used only in places and errors.
func ReadMapping(name string, text []byte) ([]Entry, error) {
	if len(text) > maxBytes {
		return nil, fmt.Errorf("%s: the file is too large; the most is %d MiB", name, maxBytes>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	r := reader{name: name, anchors: map[string]anchor{}}
	body, err := r.parse(string(text))
	if err != nil || body == nil {
		return nil, err
	}
	top, err := r.entry("", body, body)
	if err != nil {
		return nil, err
	}
	if top.Kind != Mapping && top.Kind != Empty {
		return nil, fmt.Errorf(`%s: expected lines of "key: value"`, top.Place)
	}
	return top.Entries, nil
}

// reader turns one file's syntax tree into entries.
type reader struct {
	name    string
	anchors map[string]anchor
	values  int
}

// anchor is a named value. Its aliases share it, but count as copies.
type anchor struct {
	entry  Entry
	values int
}

func (r *reader) place(at *token.Token) string {
	if at == nil || at.Position == nil {
		return r.name
	}
	return fmt.Sprintf("%s:%d:%d", r.name, at.Position.Line, at.Position.Column)
}

func (r *reader) errorf(at *token.Token, format string, args ...any) error {
	return fmt.Errorf("%s: %s", r.place(at), fmt.Sprintf(format, args...))
}

// parse returns the body of the file's one document, or nil if there is none.
func (r *reader) parse(text string) (ast.Node, error) {
	if strings.Contains(text, "\x00") {
		return nil, fmt.Errorf("%s: the file is not text; save it as UTF-8", r.name)
	}
	// The lexer counts some CRLFs as two lines.
	tokens := rejoinColons(lexer.Tokenize(strings.ReplaceAll(text, "\r\n", "\n")))
	if err := cmp.Or(r.checkNesting(tokens), r.checkKeys(tokens)); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		problem := syntax.GetMessage()
		if strings.Contains(text, ":\u00a0") {
			problem += "; replace the no-break space after a colon with a plain space"
		}
		return nil, r.errorf(syntax.GetToken(), "not valid YAML: %s", problem)
	} else if err != nil {
		return nil, fmt.Errorf("%s: not valid YAML: %w", r.name, err)
	}
	var body ast.Node
	for _, document := range file.Docs {
		if document.Body == nil || document.Body.Type() == ast.DirectiveType {
			continue
		}
		if body != nil {
			return nil, r.errorf(document.Body.GetToken(), "a second document; keep one to a file")
		}
		body = document.Body
	}
	return body, nil
}

// entry converts value, and gives it the place of the node at.
func (r *reader) entry(key string, at, value ast.Node) (Entry, error) {
	e := Entry{Key: key, Place: r.place(at.GetToken())}
	err := r.fill(&e, value)
	if err == nil && r.values > maxValues {
		err = fmt.Errorf("%s: more than %d values, counting those that aliases repeat", e.Place, maxValues)
	}
	return e, err
}

func (r *reader) fill(e *Entry, node ast.Node) error {
	r.values++
	switch node := node.(type) {
	case *ast.MappingNode:
		return r.fillMapping(e, node)
	case *ast.SequenceNode:
		return r.fillList(e, node)
	case *ast.AnchorNode:
		before := r.values
		err := r.fill(e, node.Value)
		r.anchors[node.Name.GetToken().Value] = anchor{*e, r.values - before}
		return err
	case *ast.AliasNode:
		name := node.Value.GetToken().Value
		named, ok := r.anchors[name]
		if !ok {
			return r.errorf(node.Start, "no anchor %.40q comes before this; put text that starts with * in quotes", name)
		}
		e.Kind, e.Text, e.Entries = named.entry.Kind, named.entry.Text, named.entry.Entries
		r.values += named.values
	case *ast.TagNode:
		return r.errorf(node.Start, "tags are not read; put text that starts with ! in quotes")
	case *ast.LiteralNode:
		e.Kind, e.Text = Scalar, node.Value.Value
	case ast.ScalarNode:
		if t := node.GetToken(); t.Type != token.ImplicitNullType {
			e.Kind, e.Text = Scalar, t.Value
		}
	default:
		return fmt.Errorf("%s: expected a value, a list or keys; put the text in quotes", e.Place)
	}
	return nil
}

func (r *reader) fillList(e *Entry, node *ast.SequenceNode) error {
	e.Kind, e.Entries = List, make([]Entry, len(node.Values))
	for i, item := range node.Values {
		var err error
		if e.Entries[i], err = r.entry(e.Key, item, item); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) fillMapping(e *Entry, node *ast.MappingNode) error {
	e.Kind = Mapping
	places := map[string]string{}
	var merged []Entry
	for _, pair := range node.Values {
		key, err := r.entry("", pair.Key, pair.Key)
		if err != nil {
			return err
		}
		if key.Kind != Scalar {
			return fmt.Errorf("%s: a key must be a single word or text in quotes", key.Place)
		}
		entry, err := r.entry(key.Text, pair.Key, pair.Value)
		if err != nil {
			return err
		}
		if first, repeated := places[entry.Key]; repeated {
			return entry.Errorf("already given at %s; keep one of the two", first)
		}
		places[entry.Key] = entry.Place
		if !pair.Key.IsMergeKey() {
			e.Entries = append(e.Entries, entry)
		} else if merged, err = mergedEntries(entry); err != nil {
			return err
		}
	}
	for _, entry := range merged {
		if _, overridden := places[entry.Key]; !overridden {
			places[entry.Key] = entry.Place
			e.Entries = append(e.Entries, entry)
		}
	}
	return nil
}

// mergedEntries returns what a << key brings in: the entries of a mapping, or of a list of them.
func mergedEntries(merge Entry) ([]Entry, error) {
	if merge.Kind != List {
		return merge.Mapping()
	}
	var all []Entry
	for _, item := range merge.Entries {
		entries, err := item.Mapping()
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return all, nil
}
