package sim

import (
	"cmp"
	"encoding/csv"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"charter/internal/ledger"
	"charter/internal/unit"
)

// table is one of the files that describe a schedule.
type table struct {
	name, header string
	rows         func(write func(cells ...string))
}

func (r *Result) tables() []table {
	return []table{
		{"jobs.csv", "job,outcome,finish,cost,reason", r.jobRows},
		{"machines.csv", "machine,pool,name,job,type,zone,market,launch,ready,end,ended_by,cost", r.machineRows},
		{"runs.csv", "task,machines,phase,start,end", r.runRows},
	}
}

// Files returns the paths that Write writes, given the same folder.
func Files(dir string) []string {
	var paths []string
	for _, t := range new(Result).tables() {
		paths = append(paths, filepath.Join(dir, t.name))
	}
	return paths
}

// Write puts the schedule in a folder as CSV files.
func (r *Result) Write(dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, t := range r.tables() {
		file, err := os.Create(filepath.Join(dir, t.name))
		if err != nil {
			return err
		}
		w := csv.NewWriter(file)
		write := func(cells ...string) { _ = w.Write(cells) } // the writer keeps its first error
		write(strings.Split(t.header, ",")...)
		t.rows(write)
		w.Flush()
		if err := errors.Join(w.Error(), file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (r *Result) jobRows(write func(...string)) {
	for i := range r.Jobs {
		j, finish := &r.Jobs[i], ""
		if j.Finish != 0 || j.State.Final() && j.Reason == "" {
			finish = moment(j.Finish)
		}
		write(text(r.Workload.Jobs[i].Name), cmp.Or(string(j.State), "refused"), finish, dollars(j.Cost), text(j.Reason))
	}
}

func (r *Result) machineRows(write func(...string)) {
	for number, host := range r.Site.Hosts {
		write(strconv.Itoa(number), text(r.Site.Pools[host.Pool].Name), text(host.Name), "", "", "", "", "", "", "", "", "")
	}
	for i := range r.Rented {
		m, ready, market, endedBy := &r.Rented[i], "", "on-demand", "scheduler"
		if m.Zone != "" {
			market = "spot"
		}
		if m.Ending == ledger.Reclaimed {
			endedBy = "provider"
		}
		if m.Ready != unit.Never {
			ready = moment(m.Ready)
		}
		write(strconv.Itoa(r.number(m.ID)), text(m.Pool), text(ledger.Name(m.Pool, m.ID)), text(r.Workload.Jobs[m.For].Name), text(m.Type), text(m.Zone), market,
			moment(m.Life.Start), ready, moment(m.Life.End), endedBy, dollars(m.Spent(unit.Never)))
	}
}

func (r *Result) runRows(write func(...string)) {
	for i := range r.Runs {
		run := &r.Runs[i]
		j := &r.Workload.Jobs[run.Job]
		write(text(cmp.Or(j.Spec.Steps[run.Step].Name, j.Name)), run.Hosts.String(), string(run.Phase), moment(run.Span.Start), moment(run.Span.End))
	}
}

func dollars(m unit.Money) string {
	return strconv.FormatFloat(float64(m)/float64(unit.Dollar), 'f', -1, 64)
}

func moment(t unit.Time) string { return string(unit.AppendSeconds(make([]byte, 0, 24), int64(t))) }

// text keeps a spreadsheet from taking a cell for a formula.
func text(cell string) string {
	if cell == "" || !strings.ContainsRune("=+-@\t\r", rune(cell[0])) {
		return cell
	}
	if _, err := strconv.Atoi(cell); err == nil {
		return cell
	}
	return "'" + cell
}
