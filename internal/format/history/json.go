package history

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"charter/internal/unit"
)

var jsonStart = regexp.MustCompile(`(?m)^\s*(\{\s*["}]|\[\s*[{\[\]])`)

// isJSON tells JSON, even with stray lines above it, from a table whose title begins with a bracket.
func isJSON(text string) bool { return jsonStart.MatchString(text[:min(len(text), 1000)]) }

// document reads JSON piece by piece, so that an error has a line and a large file is not held twice.
type document struct {
	*json.Decoder
	file *file
	text string

	counted, newlines int // how far lines have been counted, and how many there were
	dates             dateReader
}

// scalar is the text of a string or a number, or empty for null.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '"' || data[0] == 'n' {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

// readJSON reads each value in the file, since people append one page of an answer to another.
func (f *file) readJSON(text string) error {
	d := &document{Decoder: json.NewDecoder(strings.NewReader(text)), file: f, text: text}
	for {
		opening, err := d.Token()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case opening == json.Delim('['):
			err = d.readRecords()
		case opening == json.Delim('{'):
			err = d.readObject()
		default:
			err = d.errorf("expected an object or a list")
		}
		if err != nil {
			return d.explain(err)
		}
	}
}

// explain gives a place to an error of the decoder. Each record stands alone, so a list of them may be cut short.
func (d *document) explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		if len(d.file.byName) == 0 {
			return d.errorf("the JSON is cut short; fetch the file again")
		}
		d.file.note("it is cut short; the records up to line %d were read", d.line())
		return nil
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return d.errorf("not valid JSON, here or just after: %w", err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return d.errorf("a JSON %s does not belong here; %s", wrong.Value, knownForms)
	}
	return err
}

const knownForms = "give the output of describe-spot-price-history, SkyPilot's availability, or a list of prices for each zone"

func (d *document) line() int {
	offset := int(d.InputOffset())
	d.newlines += strings.Count(d.text[d.counted:offset], "\n")
	d.counted = offset
	return d.newlines + 1
}

func (d *document) errorf(format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", d.file.path, d.line(), fmt.Errorf(format, args...))
}

// readRecords reads the rest of a list of AWS's records.
func (d *document) readRecords() error {
	for d.More() {
		var record struct {
			Timestamp, SpotPrice                               scalar
			InstanceType, AvailabilityZone, ProductDescription string
		}
		if err := d.Decode(&record); err != nil {
			return err
		}
		if record.Timestamp == "" || record.SpotPrice == "" {
			return d.errorf("the record that ends here needs a Timestamp and a SpotPrice")
		}
		r := row{machine: record.InstanceType, zone: record.AvailabilityZone, product: record.ProductDescription, dates: &d.dates}
		if err := cmp.Or(r.readDate(string(record.Timestamp)), r.readPrice(string(record.SpotPrice))); err != nil {
			return d.errorf("in the record that ends here, %w", err)
		}
		if err := d.file.add(d.line(), &r); err != nil {
			return err
		}
	}
	_, err := d.Token()
	return err
}

// probes is SkyPilot's availability.
type probes struct {
	metadata struct {
		Gap   scalar `json:"gap_seconds"`
		Start scalar `json:"start_time"`
	}
	track
}

// readObject reads the rest of an object of any form.
func (d *document) readObject() error {
	var p probes
	for d.More() {
		key, err := d.Token()
		if err != nil {
			return err
		}
		switch key := fmt.Sprint(key); strings.ToLower(key) {
		case "spotpricehistory":
			if err = d.openList(key); err == nil {
				err = d.readRecords()
			}
		case "nexttoken", "responsemetadata":
			err = d.Decode(new(any))
		case "metadata":
			err = d.Decode(&p.metadata)
		case "data":
			p.up, err = d.readList(key, parseMachines)
		case "prices":
			p.prices, err = d.readList(key, parsePrice)
		default:
			err = d.readPrices(key)
		}
		if err != nil {
			return err
		}
	}
	if _, err := d.Token(); err != nil || p.first() == unit.Never {
		return err
	}
	return d.addProbes(&p)
}

func (d *document) addProbes(p *probes) error {
	gap, err := unit.ParseSeconds(string(p.metadata.Gap))
	if err != nil || gap == 0 || unit.Duration(gap) > unit.Day {
		return d.errorf("metadata.gap_seconds must give the seconds between two probes, up to a day")
	}
	start := row{clock: Elapsed, dates: &d.dates}
	if p.metadata.Start != "" {
		if err := start.readDate(string(p.metadata.Start)); err != nil {
			return d.errorf("metadata.start_time: %w", err)
		}
	}
	p.retime(start.clock, func(place unit.Time) unit.Time { return start.at + place*unit.Time(gap) })
	d.file.tracks = append(d.file.tracks, &p.track)
	return nil
}

// readPrices reads a list of prices whose key names their market.
func (d *document) readPrices(key string) (err error) {
	if err := checkName(key); err != nil {
		return d.errorf("%w", err)
	}
	t := &track{clock: ticks}
	if t.prices, err = d.readList(key, parsePrice); err != nil {
		return err
	}
	t.takeNames(key)
	t.zone = cmp.Or(t.zone, key)
	d.file.tracks = append(d.file.tracks, t)
	return nil
}

func (d *document) openList(key string) error {
	opening, err := d.Token()
	if err == nil && opening != json.Delim('[') {
		return d.errorf("%.40q is not a list; %s", key, knownForms)
	}
	return err
}

// readList returns samples whose times are their places in the list.
func (d *document) readList(key string, parse func(string) (int64, error)) (list samples, err error) {
	if err := d.openList(key); err != nil {
		return nil, err
	}
	for d.More() {
		var item scalar
		if err := d.Decode(&item); err != nil {
			return nil, err
		}
		value, err := parse(string(item))
		if err := cmp.Or(err, d.file.countSample()); err != nil {
			return nil, d.errorf("item %d of %.40q: %w", len(list)+1, key, err)
		}
		list = append(list, sample{unit.Time(len(list)), value})
	}
	_, err = d.Token()
	return list, err
}

func parsePrice(text string) (int64, error) {
	hourly, err := unit.ParsePrice(text)
	if err == nil && hourly == 0 {
		err = errFree
	}
	return int64(hourly), err
}
