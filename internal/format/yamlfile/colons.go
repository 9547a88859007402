package yamlfile

import (
	"strings"
	"unicode"

	"github.com/goccy/go-yaml/token"
)

// rejoinColons mends the lexer's reading of {hosts: [gpu:22]}. In YAML a colon with no space after it is part
// of a word, but anywhere inside braces the lexer takes it for the end of a key.
func rejoinColons(tokens token.Tokens) (mended token.Tokens) {
	var brackets []token.Type // those that are open
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets = append(brackets, t.Type)
		case token.SequenceEndType, token.MappingEndType:
			brackets = brackets[:max(len(brackets)-1, 0)]
		}
		inList := len(brackets) > 0 && brackets[len(brackets)-1] == token.SequenceStartType
		if n := len(mended); inList && n > 2 && isWord(mended[n-2]) && mended[n-1].Type == token.MappingValueType &&
			isWord(t) && strings.IndexFunc(t.Origin, unicode.IsSpace) != 0 {
			word := mended[n-2]
			t = token.String(word.Value+":"+t.Value, word.Origin+":"+t.Origin, word.Position)
			mended = mended[:n-2]
		}
		t.Next = nil
		mended.Add(t)
	}
	return mended
}

func isWord(t *token.Token) bool {
	return t.Indicator == token.NotIndicator && t.Type != token.InvalidType
}
