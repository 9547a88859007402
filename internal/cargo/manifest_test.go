package cargo

import (
	"io/fs"
	"testing"
)

func TestAManifestCannotNameAPlaceOutsideItsFolder(t *testing.T) {
	for name, m := range map[string]Manifest{
		"up":              {{Path: "../x"}},
		"absolute":        {{Path: "/x"}},
		"round about":     {{Path: "a", Kind: Dir}, {Path: "a/../../x"}},
		"the top":         {{Path: ".", Kind: Link, Target: "/"}},
		"no name":         {{Path: ""}},
		"NUL":             {{Path: "a\x00"}},
		"beyond a link":   {{Path: "a", Kind: Link, Target: ".."}, {Path: "a/x"}},
		"link and folder": {{Path: "a", Kind: Link, Target: ".."}, {Path: "a", Kind: Dir}, {Path: "a/x"}},
		"no folder":       {{Path: "a/x"}},
		"setuid":          {{Path: "a", Mode: fs.ModeSetuid | 0o755}},
	} {
		t.Run(name, func(t *testing.T) {
			host := newStore(t)
			failsWith(t, connect(t, host).Pull(t.Context(), newStore(t), must(host.Save(m)), nil), "the manifest")
		})
	}
}

func TestLaterChangesWin(t *testing.T) {
	h := history{}
	for _, changes := range []Manifest{
		{{Path: "a", Kind: Dir}, {Path: "a/1"}, {Path: "b", Kind: Dir}, {Path: "b/1"}, {Path: "c"}},
		{{Path: "a", Kind: Gone}, {Path: "a/2", Kind: Gone}, {Path: "b", Kind: Link}, {Path: "c", Kind: Gone}},
	} {
		h.add(changes)
	}
	equal(t, paths(h.latest()), []string{"a/", "a/1", "a/2 gone", "b@", "c gone"})
}

func TestPathsAndPatternsSelect(t *testing.T) {
	m := Manifest{{Path: "[x]"}, {Path: "a", Kind: Dir}, {Path: "a.csv"}, {Path: "a/1.csv"}, {Path: "a/2.txt"}, {Path: "ab"}}
	equal(t, paths(m.Under([]string{"./a/"})), []string{"a/", "a/1.csv", "a/2.txt"})
	equal(t, paths(m.Under([]string{"*/*.csv", "[x]"})), []string{"[x]", "a/", "a/1.csv"})
	equal(t, m.Under([]string{"."}), m)
	equal(t, len(m.Under(nil)), 0)
}

func FuzzDecode(f *testing.F) {
	_, valid := Manifest{{Path: "a", Kind: Dir}, {Path: "a/b", parts: []part{{ID{1}, 2, 3}}}, {Path: "c", Kind: Link, Target: "a"}}.seal()
	for i := range len(valid) + 1 {
		f.Add(valid[:i])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, err := decode(data); err == nil {
			_, again := m.seal()
			equal(t, must(decode(again)), m)
		}
	})
}
