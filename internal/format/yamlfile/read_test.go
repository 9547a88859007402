package yamlfile_test

import (
	"fmt"
	"strings"
	"testing"

	"charter/internal/format/yamlfile"
)

// outline gives entries on one line.
func outline(entries []yamlfile.Entry, keyed bool) string {
	parts := make([]string, len(entries))
	for i, e := range entries {
		if keyed {
			parts[i] = e.Key + "="
		}
		switch e.Kind {
		case yamlfile.Scalar:
			parts[i] += "<" + e.Text + ">"
		case yamlfile.List:
			parts[i] += "[" + outline(e.Entries, false) + "]"
		case yamlfile.Mapping:
			parts[i] += "{" + outline(e.Entries, true) + "}"
		}
	}
	return strings.Join(parts, " ")
}

func TestValuesStayAsTyped(t *testing.T) {
	for text, want := range map[string]string{
		"": "",
		"a: {b: [x, me@y:22, 1:2:3, p: q], c: d:e}": "a={b=[<x> <me@y:22> <1:2:3> {p=<q>}] c=<d:e>}",
		"# nothing\n":                                     "",
		"a: 1:30:00\nb: 010\nc: no\nd: 1.50\ne:":          "a=<1:30:00> b=<010> c=<no> d=<1.50> e=",
		"a: [ls, ~, null, 0x1F, 1_000, '', -l]":           "a=[<ls> <~> <null> <0x1F> <1_000> <> <-l>]",
		"a: |\n  one\n  two\nb: \"x\\ty\"":                "a=<one\ntwo\n> b=<x\ty>",
		"a:\n- b: 1\n  c: 2 # why\n- 3":                   "a=[{b=<1> c=<2>} <3>]",
		`{"a":{"b":[1,true]},"c":"0s"}`:                   "a={b=[<1> <true>]} c=<0s>",
		"{\n\t\"a\": 1\n}":                                "a=<1>",
		"%YAML 1.2\n---\na: 1\n...\n":                     "a=<1>",
		"\ufeffa: 1\r\nb: |\r\n  x\r\n":                   "a=<1> b=<x\n>",
		"\xff\xfea\x00:\x00 \x001\x00":                    "a=<1>",
		"a: &x {p: 1, q: 2}\nb:\n  <<: *x\n  q: 3\nc: *x": "a={p=<1> q=<2>} b={q=<3> p=<1>} c={p=<1> q=<2>}",
	} {
		entries, err := yamlfile.ReadMapping("f", []byte(text))
		if got := outline(entries, true); err != nil || got != want {
			t.Errorf("%q: got %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestErrorsNameThePlace(t *testing.T) {
	aliases := []byte("a0: &a0 [x, x]\n")
	for i := range 40 {
		aliases = fmt.Appendf(aliases, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		"a: 1\r\n# b\r\na: 2\r\n":                "f:3:1: a: already given at f:1:1",
		"- a":                                    `f:1:1: expected lines of "key: value"`,
		"a: [1":                                  "f:1:4: not valid YAML",
		"a:\n\tb: 1":                             "f:2:1: not valid YAML",
		"a: 1\n---\nb: 2":                        "a second document",
		"a: &x [*x]":                             `f:1:8: no anchor "x"`,
		"a: 1\nb:\u00a02":                        "no-break space",
		strings.Repeat("a: 1\n", 20_001):         "f:20001:1: too many keys",
		"{" + strings.Repeat("a,", 30_000) + "}": "too many keys",
		strings.Repeat("-\n", 30_000):            "too many keys",
		"a: !x 1":                                "f:1:4: tags are not read",
		"a\x00:\x00":                             "f: the file is not text",
		string(aliases):                          "aliases repeat",
		"a: " + strings.Repeat("[", 10_000):      "nested too deeply",
		strings.Repeat("- ", 10_000):             "nested too deeply",
		strings.Repeat("k", 300) + ": 1":         "f:1:1: the key is too long",
		strings.Repeat("#", 4<<20+1):             "f: the file is too large",
	} {
		if _, err := yamlfile.ReadMapping("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzReadMapping(f *testing.F) {
	f.Add("a: &x {p: [1, 2]}\nb:\n  <<: *x\n  c: |\n    text\nd:\n- ? e\n  : 'f'\n")
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := yamlfile.ReadMapping("f", []byte(text)); err != nil && !strings.HasPrefix(err.Error(), "f:") {
			t.Fatalf("no place in %v", err)
		}
	})
}
