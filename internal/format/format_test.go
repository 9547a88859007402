package format_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"charter/internal/format"
	"charter/internal/unit"
)

const (
	csvText = "id,duration\n1,60\n"
	swfText = "; MaxProcs: 4\n1 0 0 60 1 -1 -1 1 60 -1 1 1 1 1 1 1 -1 -1\n"
	wfText  = "{\n" + `"workflow": {"tasks": [{"name": "id", "runtimeInSeconds": 60}]}}`
	lwfText = `<?xml version="1.0" encoding="UTF-16"?>
<!-- id,duration -->
<lease-workload><lease-requests><lease-request arrival="0:00:00"><lease>
<nodes><node-set numnodes="1"><res type="CPU" amount="100"/></node-set></nodes><start/><duration time="0:01:00"/>
</lease></lease-request></lease-requests></lease-workload>`
)

func write(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "export.txt")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func TestContentDecidesTheFormat(t *testing.T) {
	for _, text := range []string{csvText, swfText, lwfText, wfText, ";;\nid;duration\n1;60\n"} {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for _, content := range []string{
			text, gzipped(text), "\ufeff" + text, utf16, gzipped(utf16),
			strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", "\r"),
		} {
			w, err := format.ReadWorkload(write(t, content), "")
			if err != nil || len(w.Jobs) != 1 || w.Jobs[0].Actual[0] != unit.Minute || (w.Site != nil) != (text == swfText || text == lwfText) {
				t.Errorf("%q: got %v, %v", content, w, err)
			}
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for _, c := range []struct{ content, format, want string }{
		{"\n", "", "export.txt: the file is empty"},
		{"<html/>", "", "export.txt: not a known kind of workload"},
		{"PK\x03\x04\x00", "", "export.txt: the file is not text"},
		{gzipped(swfText)[:30], "", "export.txt: the gzip data is damaged or cut short"},
		{csvText, "swf", "export.txt:1: expected 18 numbers"},
		{csvText, "cvs", `unknown format "cvs"; use one of lwf, wfformat, swf, csv`},
	} {
		if _, err := format.ReadWorkload(write(t, c.content), c.format); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %s", c.content, err, c.want)
		}
	}
}

// BenchmarkReadWorkload reads gzipped logs of two sizes in each format, beside unpacking alone.
func BenchmarkReadWorkload(b *testing.B) {
	for _, rows := range []int{77_000, 770_000} {
		for _, f := range []struct{ name, header, row string }{
			{"swf", "; MaxProcs: 338\n", "%5d %8d 1234 %6d %4d 142.00 -1 -1 64800 -1 1 97 -1 307 3 -1 -1 -1\n"},
			{"csv", "id,submit,actual,nodes,duration,interrupt\n", "%d,%d,%d,%d,64800,never\n"},
		} {
			random := rand.New(rand.NewPCG(1, 2))
			text := []byte(f.header)
			for i := range rows {
				text = fmt.Appendf(text, f.row, i, i*300+random.IntN(300), 1+random.IntN(64800), 1+random.IntN(338))
			}
			packed := gzipped(string(text))
			path := write(b, packed)
			b.Run(fmt.Sprintf("%s/%d/gunzip", f.name, rows), func(b *testing.B) {
				for b.Loop() {
					unpacked, _ := gzip.NewReader(strings.NewReader(packed))
					_, _ = io.Copy(io.Discard, unpacked)
				}
			})
			b.Run(fmt.Sprintf("%s/%d/read", f.name, rows), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if _, err := format.ReadWorkload(path, ""); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
