package wfformat

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// document is the parts of a file that a replay needs.
type document struct {
	name, text string

	title    string
	tasks    []task
	runs     []task // which version 1.5 keeps apart from the tasks
	machines []machine
}

type task struct {
	ID       string   `json:"id"`
	Name     string   `json:"name"`
	Parents  []string `json:"parents"`
	Children []string `json:"children"`
	usage

	offset, line int
}

type usage struct {
	Seconds   *float64 `json:"runtimeInSeconds"`
	CoreCount float64  `json:"coreCount"`
	Cores     float64  `json:"cores"` // in version 1.4
	Memory    float64  `json:"memoryInBytes"`
}

type machine struct {
	CPU struct {
		CoreCount float64 `json:"coreCount"`
		Count     float64 `json:"count"` // in version 1.4
	} `json:"cpu"`
	Memory float64 `json:"memoryInBytes"`
}

// parser walks down to the tasks by itself, since json.Unmarshal would not keep their places.
type parser struct {
	*document
	decoder      *json.Decoder
	offset, line int // of the value that is being read
}

func parse(name, text string) (*document, error) {
	d := &document{name: name, text: text}
	// Only a pass over the whole text gives a fault of syntax its true offset.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(struct{}))); ok {
		return nil, d.errorf(max(int(syntax.Offset)-1, 0), "the JSON is damaged or cut short: %w", syntax)
	}
	p := parser{document: d, decoder: json.NewDecoder(strings.NewReader(text)), line: 1}
	err := p.value("")
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("%s cannot be a JSON %s", strings.TrimPrefix(wrong.Field, "usage."), wrong.Value)
	}
	if err != nil {
		return nil, d.errorf(p.offset, "%w", err)
	}
	return d, nil
}

// value reads the value at a path of keys.
func (p *parser) value(path string) error {
	p.advance()
	switch path {
	case "", "/workflow", "/workflow/specification", "/workflow/execution":
		return p.within('{', func() error {
			key, err := p.decoder.Token()
			if err != nil {
				return err
			}
			return p.value(fmt.Sprint(path, "/", key))
		})
	case "/name":
		if p.decoder.Decode(&p.title) != nil {
			return errors.New("name must be a string")
		}
		return nil
	case "/workflow/specification/tasks":
		return p.within('[', func() error { return p.task(&p.tasks, false) })
	case "/workflow/execution/tasks":
		return p.within('[', func() error { return p.task(&p.runs, false) })
	case "/workflow/tasks":
		return p.within('[', func() error { return p.task(&p.tasks, true) })
	case "/workflow/execution/machines", "/workflow/machines":
		return p.within('[', func() error {
			p.machines = append(p.machines, machine{})
			return p.object(&p.machines[len(p.machines)-1])
		})
	}
	return p.decoder.Decode(new(json.RawMessage))
}

// task adds a task to a list. In version 1.4, links go by name.
func (p *parser) task(list *[]task, linkedByName bool) error {
	var t task
	err := p.object(&t)
	if t.offset, t.line = p.offset, p.line; linkedByName {
		t.ID = t.Name
	}
	*list = append(*list, t)
	return err
}

func (p *parser) object(into any) error {
	if p.advance(); p.text[p.offset] != '{' {
		return errors.New("expected a value that begins with {")
	}
	return p.decoder.Decode(into)
}

// within reads each member of the object or the array that is next.
func (p *parser) within(opening json.Delim, member func() error) error {
	if token, _ := p.decoder.Token(); token != opening {
		return fmt.Errorf("expected a value that begins with %v", opening)
	}
	for p.decoder.More() {
		if err := member(); err != nil {
			return err
		}
	}
	_, err := p.decoder.Token()
	return err
}

// advance moves the place to the start of the next value.
func (p *parser) advance() {
	next := len(p.text) - len(strings.TrimLeft(p.text[p.decoder.InputOffset():], ",: \t\r\n"))
	p.line += strings.Count(p.text[p.offset:next], "\n")
	p.offset = next
}
