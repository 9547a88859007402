package yamlfile

import (
	"slices"

	"github.com/goccy/go-yaml/token"
)

// The most that a file may hold.
const (
	maxBytes    = 4 << 20
	maxDepth    = 16
	maxKeys     = 20_000
	maxKeyBytes = 256
	maxValues   = 1_000_000 // with each alias counted as what it stands for
)

func isKey(t *token.Token) bool { return t.NextType() == token.MappingValueType }

// checkNesting runs before the parser, which recurses without a limit.
func (r *reader) checkNesting(tokens token.Tokens) error {
	var indents []int // the columns of the open blocks
	brackets := 0
	for _, t := range tokens {
		switch {
		case t.Type == token.SequenceStartType || t.Type == token.MappingStartType:
			brackets++
		case t.Type == token.SequenceEndType || t.Type == token.MappingEndType:
			brackets = max(brackets-1, 0)
		case isKey(t) && brackets == 0, t.Type == token.SequenceEntryType, t.Type == token.MappingKeyType:
			outer, _ := slices.BinarySearch(indents, t.Position.Column)
			indents = append(indents[:outer], t.Position.Column)
		}
		if len(indents)+brackets > maxDepth {
			return r.errorf(t, "nested too deeply; the most is %d levels", maxDepth)
		}
	}
	return nil
}

// checkKeys runs before the parser, which copies a key into every node below it, and takes
// time in the square of the number of keys, empty items and documents.
func (r *reader) checkKeys(tokens token.Tokens) error {
	var brackets []token.Type // those that are open
	count := 0
	for _, t := range tokens {
		inBraces := len(brackets) > 0 && brackets[len(brackets)-1] == token.MappingStartType
		switch {
		case t.Type == token.SequenceStartType || t.Type == token.MappingStartType:
			brackets = append(brackets, t.Type)
		case t.Type == token.SequenceEndType || t.Type == token.MappingEndType:
			brackets = brackets[:max(len(brackets)-1, 0)]
		case isKey(t) && len(t.Value) > maxKeyBytes:
			return r.errorf(t, "the key is too long; the most is %d bytes", maxKeyBytes)
		case isKey(t), t.Type == token.MappingKeyType, t.Type == token.DocumentHeaderType,
			inBraces && t.PreviousType() == token.CollectEntryType,
			t.Type == token.SequenceEntryType && t.NextType() == token.SequenceEntryType:
			if count++; count > maxKeys {
				return r.errorf(t, "too many keys and empty items; the most is %d", maxKeys)
			}
		}
	}
	return nil
}
