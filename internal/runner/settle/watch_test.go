package settle

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

// play looks once a second at files that change as a script says: "3:a" writes a at 3 s, and "3:-a" removes it.
// It tells each save as "when it settled:what had been run before it".
func play(script string) string {
	var saves []string
	files, watch := Files{}, NewWatch(Files{}, 0)
	for second := 1; second < 100; second++ {
		now := time.Duration(second) * time.Second
		files = files.differing(nil)
		for change := range strings.FieldsSeq(script) {
			if name, due := strings.CutPrefix(change, fmt.Sprint(second, ":")); due && name[0] == '-' {
				delete(files, name[1:])
			} else if due {
				files[name] = time.Unix(int64(second), 0)
			}
		}
		if save, settled := watch.See(files, now, now); settled {
			saves = append(saves, fmt.Sprint(second, ":", save.Ran.Seconds()))
		}
	}
	return strings.Join(saves, " ")
}

func TestWhenASaveHasSettled(t *testing.T) {
	for name, c := range map[string]struct{ script, want string }{
		"nothing is written":             {"", ""},
		"one file at a time":             {"5:a 20:a", "7:4 22:19"},
		"it counts from its first write": {"5:a 6:b 7:a", "9:4"},
		"a gap in a rewrite":             {"5:a 5:b 20:a 30:b 50:b 60:a", "7:4 32:19 62:49"},
		"a file that is never rewritten": {"5:a 5:config 20:a 60:a", "7:4 50:19 62:59"},
		"that, with frequent saves":      {"5:a 5:config 10:a 15:a 20:a", "7:4 17:14 22:19"},
		"a pointer that lags":            {"5:s1 5:last 10:s2 10:last 15:s3 15:last 20:s4 25:last", "7:4 17:14 27:19"},
		"old saves are pruned":           {"5:s1 20:s2 30:-s1", "7:4 22:19 32:19"},
	} {
		if got := play(c.script); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAFileThatIsOpenForWritingHasNotSettled(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells")
	}
	area := Area{Dir: t.TempDir(), Path: "*.cpt"}
	watch := NewWatch(area.Look(), 0)
	file, err := os.Create(filepath.Join(area.Dir, "md.cpt"))
	if err != nil {
		t.Fatal(err)
	}
	for _, at := range []time.Duration{time.Second, time.Hour} {
		if _, settled := watch.See(area.Look(), at, at); settled {
			t.Fatal("it has settled while open")
		}
	}
	file.Close()
	if _, settled := watch.See(area.Look(), 2*time.Hour, 2*time.Hour); !settled {
		t.Error("it has not settled once closed")
	}
}
