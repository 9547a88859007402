package site

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"charter/internal/format/yamlfile"
)

// AddHost returns the text of a site file with one more SSH host in a pool. If there is no such pool it is
// added after the others, with the host and pool's sizes and settings.
//
// It only inserts text, so comments and layout stay. name is as for Parse.
func AddHost(name string, text []byte, pool *Pool, host string) ([]byte, error) {
	before, err := Parse(name, text, Options{})
	if err != nil {
		return nil, err
	}
	if _, rented := before.CloudNamed(pool.Name); rented {
		return nil, fmt.Errorf("pool %s is rented, and so has no hosts; name another pool", pool.Name)
	}
	top, err := yamlfile.ReadMapping(name, text)
	if err != nil {
		return nil, err
	}
	file := newEditor(text)
	pools := child(top, "pools")
	advice := fmt.Sprintf("add %s to the hosts of pool %s by hand", host, pool.Name)
	if hosts := child(child(pools.Entries, pool.Name).Entries, "hosts"); hosts.Kind != yamlfile.Empty {
		file.appendToList(hosts, quoted(host))
	} else {
		lines := pool.lines(host)
		advice = "add this pool by hand: " + lines[0] + " {" + strings.Join(lines[1:], ", ") + "}"
		file.appendPool(top, lines)
	}

	// YAML has more forms than the editor knows, so what it has made is checked.
	edited := file.text()
	if after, err := Parse(name, edited, Options{}); err == nil && len(after.Hosts) == len(before.Hosts)+1 {
		if number, added := after.HostNumber(host); added && after.Pools[after.Hosts[number].Pool].Name == pool.Name {
			return edited, nil
		}
	}
	return nil, errors.New("cannot edit " + name + " in the way that it is laid out; " + advice)
}

// lines returns the key of an ssh pool of one host, and then each of its settings.
func (p *Pool) lines(host string) []string {
	lines := []string{quoted(p.Name) + ":", "driver: " + SSHDriver, "hosts: [" + quoted(host) + "]",
		fmt.Sprint("cpus: ", p.Size.CPUs), fmt.Sprint("memory: ", p.Size.Memory), "gpus: " + GPUSetting(p.GPUType, p.Size.GPUs)}
	for _, setting := range [][2]string{{"ssh_config", p.SSH.Config}, {"runner", p.SSH.Runner}, {"folder", p.SSH.Folder}} {
		if setting[1] != "" {
			lines = append(lines, setting[0]+": "+quoted(setting[1]))
		}
	}
	return lines
}

// GPUSetting returns the value of a pool's key gpus.
func GPUSetting(gpuType string, count int64) string {
	if gpuType == "" {
		return fmt.Sprint(count)
	}
	return strconv.Quote(fmt.Sprint(gpuType, ":", count))
}

var needsNoQuotes = regexp.MustCompile(`^[\w/]([\w./@:-]*\w)?$`)

func quoted(text string) string {
	if needsNoQuotes.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// child returns the entry with this key, or an empty one.
func child(entries []yamlfile.Entry, key string) yamlfile.Entry {
	if i := slices.IndexFunc(entries, func(e yamlfile.Entry) bool { return e.Key == key }); i >= 0 {
		return entries[i]
	}
	return yamlfile.Entry{}
}

// editor is a file's lines, without their ends.
type editor struct {
	lines   []string
	newline string
}

func newEditor(text []byte) *editor {
	e := &editor{newline: "\n"}
	if bytes.Contains(text, []byte("\r\n")) {
		e.newline = "\r\n"
	}
	for line := range strings.Lines(string(text)) {
		e.lines = append(e.lines, strings.TrimRight(line, "\r\n"))
	}
	return e
}

func (e *editor) text() []byte { return []byte(strings.Join(e.lines, e.newline) + e.newline) }

// cut returns the number of an entry's line, from 0, and that line in two at the entry's start.
func (e *editor) cut(entry yamlfile.Entry) (number int, before, rest string) {
	place := strings.Split(entry.Place, ":")
	row, _ := strconv.Atoi(place[len(place)-2])
	column, _ := strconv.Atoi(place[len(place)-1])
	number = min(max(row, 1), len(e.lines)) - 1
	line := []rune(e.lines[number])
	column = min(max(column-1, 0), len(line))
	return number, string(line[:column]), string(line[column:])
}

func (e *editor) appendToList(list yamlfile.Entry, value string) {
	last := item(list, len(list.Entries)-1)
	number, before, rest := e.cut(last)
	if strings.TrimSpace(before) == "-" {
		e.lines = slices.Insert(e.lines, number+1, before+value)
		return
	}
	replacement := "${1}${2}, " + value
	pattern := `^()(["']?%s["']?)`
	if list.Kind == yamlfile.Scalar { // its place is that of its key
		replacement, pattern = "${1}[${2}, "+value+"]", `^([^:]*:\s*)(["']?%s["']?)`
	}
	e.lines[number] = before + regexp.MustCompile(fmt.Sprintf(pattern, regexp.QuoteMeta(last.Text))).ReplaceAllString(rest, replacement)
}

func (e *editor) appendPool(top []yamlfile.Entry, pool []string) {
	indent, end := "  ", len(e.lines)
	if i := slices.IndexFunc(top, func(entry yamlfile.Entry) bool { return entry.Key == "pools" }); i < 0 {
		e.lines = append(e.lines, "pools:", indent+"local: {} # this machine")
		end += 2
	} else {
		_, indent, _ = e.cut(top[i].Entries[0])
		if i+1 < len(top) {
			end, _, _ = e.cut(top[i+1])
		}
		// Blank lines and comments at the margin belong to what follows.
		for end > 0 && (strings.TrimSpace(e.lines[end-1]) == "" || e.lines[end-1][0] == '#') {
			end--
		}
	}
	lines := []string{indent + pool[0]}
	for _, setting := range pool[1:] {
		lines = append(lines, indent+indent+setting)
	}
	e.lines = slices.Insert(e.lines, end, lines...)
}
