// Package charter has no code. Its test keeps the shape of the packages beneath it.
package charter

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// layers lists the packages from the bottom up. A package may import those before it, and its own parts.
var layers = []string{
	"unit", "ranges", "heap", "spelling", "format/yamlfile", "format/textfile", "format/table",
	"calendar", "job", "price", "format/history", "site", "ledger", "plan", "place", "fleet", "policy", "expect",
	"book", "guard", "queue", "admit", "world", "engine", "workload", "format", "sim",
	"home", "cargo", "sshlink", "runner", "probe", "driver", "provider", "store", "api", "client", "launch", "server", "chart", "cli", "cmd", "e2e", "bench",
}

// core is what the engine is made of. The same events must give the same output.
var core = []string{"ranges", "heap", "calendar", "ledger", "plan", "place", "fleet", "policy", "book", "guard", "queue", "admit", "world", "engine"}

var impure = []string{"os", "io", "net", "time", "sync", "math/rand", "crypto/rand", "log", "runtime", "context", "syscall"}

func within(path string) func(string) bool {
	return func(parent string) bool { return path == parent || strings.HasPrefix(path, parent+"/") }
}

func layerOf(path string) int {
	return slices.IndexFunc(layers, within(strings.TrimPrefix(path, "internal/")))
}

func TestImportsPointDownAndTheCoreIsPure(t *testing.T) {
	err := filepath.WalkDir(".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err == nil {
			checkFile(t, path, file)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func checkFile(t *testing.T, path string, file *ast.File) {
	t.Helper()
	layer := layerOf(filepath.Dir(path))
	if layer < 0 {
		t.Errorf("%s is in no layer", path)
		return
	}
	pure := slices.Contains(core, layers[layer])
	for _, spec := range file.Imports {
		imported := strings.Trim(spec.Path.Value, `"`)
		if own, found := strings.CutPrefix(imported, "charter/"); found && layerOf(own) > layer {
			t.Errorf("%s imports %s, which is above it", path, imported)
		}
		if pure && slices.ContainsFunc(impure, within(imported)) {
			t.Errorf("%s is in the core, and imports %s", path, imported)
		}
	}
	for node := range ast.Preorder(file) {
		if _, isGo := node.(*ast.GoStmt); isGo && pure {
			t.Errorf("%s is in the core, and starts a goroutine", path)
		}
	}
}
