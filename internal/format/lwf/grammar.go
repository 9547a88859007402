package lwf

import (
	"slices"

	"charter/internal/spelling"
)

// document is the name under which the grammar knows the file itself.
const document = ""

// content is what an element may hold.
type content struct {
	required, optional []string // children
	repeats            bool     // a child may come more than once
	choice             bool     // one child at most
	text               bool
}

// grammar is enforced, since a misspelt <deadline> would otherwise turn a lease into another kind unnoticed.
// An element that is not a key holds nothing. None can hold itself, which bounds the nesting.
var grammar = map[string]content{
	document:         {required: []string{"lease-workload"}},
	"lease-workload": {optional: []string{"description", "attributes", "site", "lease-requests"}},
	"description":    {text: true},
	"attributes":     {optional: []string{"attr"}, repeats: true},
	"site":           {required: []string{"nodes"}, optional: []string{"resource-types"}},
	"lease-requests": {optional: []string{"lease-request"}, repeats: true},
	"lease-request":  {required: []string{"lease"}, optional: []string{"realduration"}},
	"lease":          {required: []string{"nodes", "start", "duration"}, optional: []string{"deadline", "software", "extra"}},
	"nodes":          {required: []string{"node-set"}, repeats: true},
	"node-set":       {required: []string{"res"}, repeats: true},
	"res":            {optional: []string{"instance"}, repeats: true},
	"start":          {optional: []string{"now", "exact"}, choice: true},
	"software":       {optional: []string{"none", "disk-image"}, choice: true},
	"extra":          {optional: []string{"attr"}, repeats: true},
}

// checkNext returns an error unless child may follow the children that e has.
func (e *element) checkNext(child *element) error {
	rule := grammar[e.name]
	known := slices.Contains(rule.required, child.name) || slices.Contains(rule.optional, child.name)
	switch {
	case !known && rule.required == nil && rule.optional == nil:
		return child.errorf("%v holds no elements; check that it is closed", e)
	case !known:
		return child.errorf("not expected in %v; %s", e, spelling.Hint(child.name, slices.Concat(rule.required, rule.optional)))
	case rule.choice && len(e.children) > 0, !rule.repeats && e.child(child.name) != nil:
		return child.errorf("one too many in %v; keep one", e)
	}
	return nil
}

// checkComplete returns an error if e lacks a child that it needs.
func (e *element) checkComplete() error {
	for _, name := range grammar[e.name].required {
		if e.child(name) == nil {
			return e.errorf("<%s> is missing", name)
		}
	}
	return nil
}
