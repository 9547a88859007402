package job

// Array is the indexes of a step's tasks. It stays in this form however many there are.
type Array struct {
	Runs     []Run `json:"runs"`               // no index is in two
	Throttle int   `json:"throttle,omitempty"` // the most tasks at once; zero for any number
}

// Run is the indexes First, First+Stride and so on, Count in all.
type Run struct {
	First  int `json:"first"`
	Count  int `json:"count"`
	Stride int `json:"stride"`
}

// Len returns the number of indexes.
func (a *Array) Len() int {
	n := 0
	for _, run := range a.Runs {
		n += run.Count
	}
	return n
}

// At returns the nth index, counting from 0.
func (a *Array) At(n int) int {
	for _, run := range a.Runs {
		if n < run.Count {
			return run.First + n*run.Stride
		}
		n -= run.Count
	}
	panic("job: position past the end of an array")
}
