package server_test

import (
	"bytes"
	"flag"
	"os"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/openapi.yaml")

func TestTheOpenAPIDocumentIsCurrent(t *testing.T) {
	t.Parallel()
	const path = "../../docs/openapi.yaml"
	served, err := newRig(t).send("GET /openapi.yaml", "")
	check(t, err)
	if *update {
		check(t, os.WriteFile(path, served, 0o644))
	}
	checkedIn, err := os.ReadFile(path)
	check(t, err)
	if !bytes.Equal(served, checkedIn) {
		t.Error(`docs/openapi.yaml is out of date; run "go test ./internal/server -run OpenAPI -update"`)
	}
}
