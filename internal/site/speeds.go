package site

import (
	"strings"

	"charter/internal/format/table"
	"charter/internal/job"
	"charter/internal/unit"
)

// speed is a row of a speed table.
type speed struct {
	profile string
	key     string // the type's name in lower case
	factor  unit.Factor
}

var speedSchema = table.Schema[speed]{Open: true, Columns: []table.Column[speed]{
	{Name: "profile", Required: true, Read: func(s *speed, text string) (err error) { s.profile, err = job.ParseProfile(text); return err }},
	{Name: "InstanceType", Required: true, Read: func(s *speed, text string) error { s.key = strings.ToLower(text); return nil }},
	{Name: "factor", Required: true, Read: func(s *speed, text string) (err error) { s.factor, err = unit.ParseFactor(text); return err }},
}}

// readSpeeds gives the cloud's types their factors. The table may also cover the rest of the catalog.
func (c *Cloud) readSpeeds(speeds *source, catalog []listing) error {
	file, err := speedSchema.Parse(speeds.path, speeds.text)
	if err != nil {
		return err
	}
	types := map[string]*MachineType{} // nil for one that is listed and not rented
	for i := range catalog {
		types[catalog[i].key] = nil
	}
	for i := range c.Types {
		types[strings.ToLower(c.Types[i].Name)] = &c.Types[i]
	}
	return file.Each(func(line int, s *speed) error {
		if column := s.emptyColumn(); column != "" {
			return table.Errorf(speeds.path, line, column, "empty; give a value, or remove the row")
		}
		t, listed := types[s.key]
		if !listed {
			speeds.leaveOut(line, "the catalog has no such type")
		}
		if t == nil {
			return nil
		}
		if earlier, given := t.Speeds[s.profile]; given && earlier != s.factor {
			return table.Errorf(speeds.path, line, "factor", "an earlier row gives %v for %.40q on %s; keep one", earlier.Float(), s.profile, t.Name)
		}
		if t.Speeds == nil {
			t.Speeds = map[string]unit.Factor{}
		}
		t.Speeds[s.profile] = s.factor
		return nil
	})
}

func (s *speed) emptyColumn() string {
	switch {
	case s.profile == "":
		return "profile"
	case s.key == "":
		return "InstanceType"
	case s.factor == 0:
		return "factor"
	}
	return ""
}
