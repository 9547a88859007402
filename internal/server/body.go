package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"charter/internal/spelling"
)

// strict is a request's body, in which an unknown field or a string that would be altered is an error.
// It takes the place of huma's validation, which parses each body twice and lets such strings through.
type strict[T any] struct {
	value T
	err   error
}

// strictJSON is the format that fills in a strict.
var strictJSON = huma.Format{
	Marshal: huma.DefaultJSONFormat.Marshal,
	Unmarshal: func(text []byte, body any) error {
		body.(interface{ decode([]byte) }).decode(text)
		return nil // huma would keep only an error's text, so it goes through Resolve
	},
}

func (b *strict[T]) decode(text []byte) {
	if err := decodeExactly(text, &b.value); err != nil {
		b.err = locateFault[T](text, err)
	}
}

// Resolve implements huma.Resolver.
func (b *strict[T]) Resolve(huma.Context) []error {
	if b.err != nil {
		return []error{b.err}
	}
	return nil
}

// Schema implements huma.SchemaProvider.
func (strict[T]) Schema(registry huma.Registry) *huma.Schema {
	return registry.Schema(reflect.TypeFor[T](), true, "")
}

var (
	errNotText  = errors.New("it is not valid UTF-8; to give other bytes in a command, a path or env, set base64")
	errTrailing = errors.New("more follows the object")
)

func decodeExactly(text []byte, into any) error {
	if !utf8.Valid(text) || hasLoneSurrogate(text) {
		return errNotText
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errTrailing
	}
	return nil
}

// hasLoneSurrogate finds escapes like \udce9, which is how Python writes a byte that is not UTF-8.
func hasLoneSurrogate(text []byte) bool {
	for {
		i := bytes.IndexByte(text, '\\')
		if i < 0 || i+1 == len(text) {
			return false
		}
		length := 2
		if first := escapedRune(text[i:]); utf16.IsSurrogate(first) {
			if utf16.DecodeRune(first, escapedRune(text[i+escapeLength:])) == utf8.RuneError {
				return true
			}
			length = 2 * escapeLength
		}
		text = text[i+length:]
	}
}

const escapeLength = len(`\u0000`)

// escapedRune returns the value of the \u escape that text starts with, or 0.
func escapedRune(text []byte) rune {
	if len(text) < escapeLength || text[0] != '\\' || text[1] != 'u' {
		return 0
	}
	value, _ := strconv.ParseUint(string(text[2:escapeLength]), 16, 16)
	return rune(value)
}

// locateFault names the field that is wrong in a body that did not decode, by trying each alone.
func locateFault[T any](text []byte, cause error) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return invalid(wholeBody, "it is not one JSON object; begin it with {")
	}
	types := fieldTypes(reflect.TypeFor[T]())
	for {
		token, _ := decoder.Token()
		name, isName := token.(string)
		if !isName {
			return invalid(wholeBody, "it is not one JSON object: %v", cause)
		}
		want, known := types[name]
		if !known {
			return invalid(fmt.Sprintf("%.100s", name), "there is no such field; %s", spelling.Hint(name, slices.Sorted(maps.Keys(types))))
		}
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil {
			return invalid(name, "it is not JSON (%v); give %s", err, describe(want))
		}
		if err := decodeExactly(value, reflect.New(want).Interface()); errors.Is(err, errNotText) {
			return invalid(name, "%v", err)
		} else if err != nil {
			return invalid(name, "give %s", describe(want))
		}
	}
}

// fieldTypes returns the type of each field of a struct by its name in JSON.
func fieldTypes(object reflect.Type) map[string]reflect.Type {
	types := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(object) {
		if name := jsonName(field); name != "" {
			types[name] = field.Type
		}
	}
	return types
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

func describe(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return `a moment in RFC 3339, such as "2027-01-08T09:00:00Z"`
	case t.Kind() == reflect.Slice:
		return "an array, each item " + describe(t.Elem())
	case t.Kind() == reflect.String:
		return "a string, in quotes"
	case t.Kind() == reflect.Pointer, t.Kind() == reflect.Struct:
		return "an object, with the fields that /openapi.yaml lists"
	case t.Kind() == reflect.Bool:
		return "true or false"
	}
	return "a whole number that fits in 64 bits"
}
