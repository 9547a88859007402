package lwf

import (
	"encoding/xml"
	"fmt"
	"strings"
)

// element is an XML element that knows its line, which xml.Unmarshal would lose.
type element struct {
	name       string
	line       int
	attributes []xml.Attr
	children   []*element
}

func (e *element) String() string {
	if e.name == document {
		return "the file"
	}
	return fmt.Sprintf("<%.40s>", e.name)
}

// errorf returns an error that begins with e's line.
func (e *element) errorf(format string, args ...any) error {
	return fmt.Errorf("%d: %v: %w", e.line, e, fmt.Errorf(format, args...))
}

// child follows a path of names down from e. It returns nil if the path leads nowhere.
func (e *element) child(path ...string) *element {
	if len(path) == 0 {
		return e
	}
	for _, child := range e.children {
		if child.name == path[0] {
			return child.child(path[1:]...)
		}
	}
	return nil
}

// attribute returns "" for an attribute that is absent.
func (e *element) attribute(name string) string {
	for _, attribute := range e.attributes {
		if attribute.Name.Local == name {
			return strings.TrimSpace(attribute.Value)
		}
	}
	return ""
}

// value parses an attribute that e must have.
func value[T any](e *element, name string, parse func(string) (T, error)) (v T, err error) {
	text := e.attribute(name)
	if text == "" {
		return v, e.errorf("the attribute %s is missing", name)
	}
	if v, err = parse(text); err != nil {
		return v, e.errorf("%s: %w", name, err)
	}
	return v, nil
}

// readInto stores an attribute's value, unless the element is absent.
func readInto[T any](into *T, e *element, name string, parse func(string) (T, error)) (err error) {
	if e != nil {
		*into, err = value(e, name, parse)
	}
	return err
}
