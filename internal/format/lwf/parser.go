package lwf

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"
)

// maxPartBytes bounds the text from the end of one lease request to the end of the next, and so the tree in memory.
const maxPartBytes = 16 << 20

type parser struct {
	source    *io.LimitedReader
	decoder   *xml.Decoder
	onRequest func(*element) error
}

// parse returns the <lease-workload> element, checked against the grammar. It hands each
// <lease-request> to onRequest and leaves it out of the tree, since there may be millions.
func parse(text string, onRequest func(*element) error) (*element, error) {
	source := &io.LimitedReader{R: strings.NewReader(text), N: maxPartBytes}
	p := parser{source, xml.NewDecoder(source), onRequest}
	// The text is decoded already, whatever its declaration says.
	p.decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	file := &element{name: document, line: 1}
	if err := p.readContent(file); err != nil {
		return nil, err
	}
	return file.child("lease-workload"), nil
}

// readContent reads up to the end of parent.
func (p *parser) readContent(parent *element) error {
	for {
		line, _ := p.decoder.InputPos()
		token, err := p.decoder.Token()
		if errors.Is(err, io.EOF) && p.source.N > 0 { // with an element open, it would be a syntax error
			return parent.checkComplete()
		} else if err != nil {
			return p.explain(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			err = p.readChild(parent, &element{name: token.Name.Local, line: line, attributes: token.Attr})
		case xml.EndElement:
			return parent.checkComplete()
		case xml.CharData:
			if text := bytes.TrimSpace(token); len(text) > 0 && !grammar[parent.name].text {
				spaceBefore, _, _ := bytes.Cut(token, text)
				line += bytes.Count(spaceBefore, []byte("\n"))
				err = fmt.Errorf("%d: stray text %.40q in %v; values belong in attributes", line, text, parent)
			}
		}
		if err != nil {
			return err
		}
	}
}

func (p *parser) readChild(parent, child *element) error {
	if err := parent.checkNext(child); err != nil {
		return err
	}
	if err := p.readContent(child); err != nil {
		return err
	}
	if child.name == "lease-request" {
		p.source.N = maxPartBytes
		return p.onRequest(child)
	}
	parent.children = append(parent.children, child)
	return nil
}

// explain gives an error of the decoder its line.
func (p *parser) explain(err error) error {
	line, _ := p.decoder.InputPos()
	if p.source.N == 0 {
		return fmt.Errorf("%d: more than %d MiB without a complete <lease-request>", line, maxPartBytes>>20)
	}
	problem := err.Error()
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		problem = syntax.Msg
	}
	return fmt.Errorf("%d: not valid XML: %.200s", line, problem)
}
