package workloadcsv_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"charter/internal/format/workloadcsv"
	"charter/internal/job"
	"charter/internal/unit"
	"charter/internal/workload"
)

const everyColumn = "id,job,kind,submit,start,deadline,budget,goal,duration,actual,nodes,cpus,memory,gpus,pool,array,after,retries,interrupt,image,image_size,profile,arch,burstable,max_price\n" +
	`a,j,deadline,1.5,10,1h,$2.50,soonest,60,30,2,0.5,1200MiB,V100:1,lab,"1,3%1",,3,restart,genome.sif,1.5G,BLAST,aarch64,yes,0.25` + "\n"

func TestEveryColumn(t *testing.T) {
	w, err := workloadcsv.Read("f", everyColumn)
	if err != nil {
		t.Fatal(err)
	}
	array, _ := job.ParseArray("1,3%1")
	want := []workload.Job{{
		Name: "j", Line: 2, Submit: 1500, OwnBudget: true, Actual: []unit.Duration{30 * unit.Second},
		Spec: job.Spec{
			Name: "j", Kind: job.Deadline, Start: 10_000, Deadline: 3_600_000, Budget: 2_500_000,
			Goal: job.Soonest, Arch: job.ARM64, Burstable: true, MaxPrice: unit.Dollar / 4,
			Steps: []job.Step{{
				Name: "a", Array: array, Pool: "lab", Nodes: 2, Need: unit.Resources{CPUs: 500, Memory: 1200 * unit.MiB, GPUs: 1},
				GPUType: "V100", Limit: unit.Minute, Retries: 3, Interrupt: job.Restart, Profile: "blast",
				Image: &job.Image{Name: "genome.sif", Size: 1536 * unit.MiB},
			}},
		},
	}}
	if !reflect.DeepEqual(w.Jobs, want) {
		t.Errorf("got %+v", w.Jobs)
	}
}

func TestEachRowHasItsOwnImage(t *testing.T) {
	w, err := workloadcsv.Read("f", "id,duration,image,image_size\na,1,x,1G\nb,1,,\nc,1,y,0\n")
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []*job.Image{{Name: "x", Size: unit.GiB}, nil, {Name: "y"}} {
		if got := w.Jobs[i].Spec.Steps[0].Image; !reflect.DeepEqual(got, want) {
			t.Errorf("row %d: got %v, want %v", i+1, got, want)
		}
	}
}

// outline gives each job's name, kind and parents, each step's name, parents and times, and the notes.
func outline(w *workload.Workload) string {
	var parts []string
	for _, j := range w.Jobs {
		part := fmt.Appendf(nil, "%s %s%v:", j.Name, j.Spec.Kind, j.After)
		for i, step := range j.Spec.Steps {
			part = fmt.Appendf(part, " %s%v %v/%v", step.Name, step.After, j.Actual[i], step.Limit)
		}
		parts = append(parts, strings.ReplaceAll(string(part), "[]", ""))
	}
	return strings.Join(append(parts, w.Notes...), "; ")
}

func TestJobs(t *testing.T) {
	for text, want := range map[string]string{
		"id,duration\n": "",
		"id,duration,actual\na,none,5\nb,5,9\n": "a best-effort: a 5s/0s; b best-effort: b 9s/5s; " +
			"1 row will be stopped at the limit: actual is more than duration (line 3)",
		"id,duration,start,deadline,kind\na,1,5,,\nb,1,5,9,\nc,1,0,,reservation\nd,1,,,immediate\n": "a best-effort: a 1s/1s; " +
			"b deadline: b 1s/1s; c reservation: c 1s/1s; d immediate: d 1s/1s",
		"id,job,duration,after\nc,j,3,b a b\nx,,9,\nb,j,2,a\na,j,1,\n": "j best-effort: a 1s/1s b[0] 2s/2s c[0 1] 3s/3s; x best-effort: x 9s/9s",
		"id,submit,duration,after\nc,5,1,b a\nb,5,1,\na,0,1,\n":        "a best-effort: a 1s/1s; b best-effort: b 1s/1s; c best-effort[0 1]: c 1s/1s",
	} {
		if w, err := workloadcsv.Read("f", text); err != nil {
			t.Errorf("%q: %v", text, err)
		} else if got := outline(w); got != want {
			t.Errorf("%q:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestFilesAsUsersSaveThem(t *testing.T) {
	for _, text := range []string{
		"id,actual,duration\r\na,,5\r\n",
		"id;actual;duration\na;;5",
		"id\tactual\tduration\na\t\t5\n",
		" ID , Duration \n a , 5 \n",
		`"id", "duration"` + "\n" + `"a", "5"`,
		"Last \"year's jobs, by id\nsep=;\n\nid;duration\n;\n\na;5\n  \n",
		"id,duration,,\na,5,,\n",
		",id,duration\n0,a,5.0\n",
	} {
		if w, err := workloadcsv.Read("f", text); err != nil || outline(w) != "a best-effort: a 5s/5s" {
			t.Errorf("%q: got %v, %v", text, w, err)
		}
	}
}

func TestErrorsNameThePlace(t *testing.T) {
	for text, want := range map[string]string{
		"a,5":                                     "1: no header",
		"id,durations":                            `1: unknown column "durations"; did you mean "duration"?`,
		"id,duration,ID":                          "1: column id is given twice",
		"submit,duration":                         "1: the header has no column id",
		"title\n\nid,duration\n\na,x":             `5: column duration: "x" is not a number of seconds`,
		"id,duration\n\"a,5\nb,5":                 "2: extraneous or missing",
		"id,duration,actual\na,5":                 "2: the row ends after 2 of the header's 3 columns",
		"id,duration\na,1,5":                      `2: column 3: "5" has no name above it`,
		"id;duration\na;1,5":                      `2: column duration: "1,5" is not a number of seconds`,
		"id,duration\na,1\nb,2\nTotal,3":          `4: column id: "Total" is the sum of the rows above`,
		"id,duration\n,5":                         "2: column id: empty",
		"id,duration\na,":                         "2: column duration: empty",
		"id,duration\na,0":                        "2: column duration: a limit must be at least",
		"id,duration\na,999999999":                "2: column duration: 11574d1h46m39s is out of range",
		"id,duration\na,none":                     "2: column actual: empty",
		"id,duration\na,5\na,5":                   `3: column id: "a" is also on line 2`,
		"id,duration,memory\na,5,512":             `2: column memory: "512" needs a unit`,
		"id,duration,image,image_size\na,5,x,9":   `2: column image_size: "9" needs a unit`,
		"id,duration,image\na,5,x":                "2: column image_size: empty",
		"id,duration,image_size\na,5,1G":          "2: column image: empty",
		"id,duration,goal\na,5,best":              "2: column goal: unknown value",
		"id,duration,kind\na,5,reservation":       "2: column start: empty",
		"id,duration,deadline\na,5,0":             "2: column deadline: ",
		"id,duration,submit,deadline\na,5,9,4":    "2: column deadline: it is 5s in the past",
		"id,job,duration,submit\na,j,5,1\nb,j,5,": "3: column submit: differs from line 2",
		"id,job,duration,arch\na,j,5,any\nb,j,5,": "3: column arch: differs from line 2",
		"id,duration,after\na,5,b":                `2: column after: no row has the id "b"`,
		"id,duration,after\na,5,a":                `2: column after: a cycle: "a" (line 2) waits for "a"`,

		"id,duration,submit,after\na,5,0,b\nb,5,1,":                  `2: column after: "b" on line 3 is submitted later`,
		"id,duration,after\nx,5,a\na,5,b\nb,5,a":                     `3: column after: a cycle: "a" (line 3) waits for "b" (line 4) waits for "a"`,
		"id,job,duration,after\na,j,5,\nb,k,5,a\nc,j,5,b":            `2: column after: a cycle: "j" (line 2) waits for "k" (line 3) waits for "j"`,
		"id,job,duration,actual,deadline\na,j,5,5,99\nb,j,none,5,99": `3: column duration: in step "b", deadline jobs need a time limit`,
	} {
		if _, err := workloadcsv.Read("f", text); err == nil || !strings.HasPrefix(err.Error(), "f:"+want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(everyColumn)
	f.Add("id,job,submit,duration,after\nc,j,2,3,b x\nx,,1,9,\nb,j,2,2,a\na,j,2,1,\n")
	f.Fuzz(func(t *testing.T, text string) {
		w, err := workloadcsv.Read("f", text)
		if err != nil {
			return
		}
		for i, j := range w.Jobs {
			inOrder := (i == 0 || w.Jobs[i-1].Submit <= j.Submit) && !slices.ContainsFunc(j.After, func(parent int) bool { return parent >= i })
			if err := j.Spec.Validate(j.Submit); err != nil || !inOrder || len(j.Actual) != len(j.Spec.Steps) {
				t.Fatalf("job %d is %+v: %v", i, j, err)
			}
		}
	})
}

// BenchmarkGraph reads one job whose rows each wait for the next three. The time for a row should not grow with the job.
func BenchmarkGraph(b *testing.B) {
	for _, rows := range []int{10_000, 100_000} {
		text := []byte("id,job,duration,after\n")
		for i := range rows {
			text = fmt.Appendf(text, "t%d,j,5,", i)
			for parent := i + 1; parent < min(i+4, rows); parent++ {
				text = fmt.Appendf(text, " t%d", parent)
			}
			text = append(text, '\n')
		}
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			for b.Loop() {
				if _, err := workloadcsv.Read("f", string(text)); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
		})
	}
}
