// Package api holds the types that cross charter's HTTP API, and nothing else.
//
// Requests give durations, sizes and money as a user types them ("1h30m", "16G", "$40"), so that every
// client shares one parser and one set of errors. Replies give plain numbers, with the unit in the
// field's name; money is in dollars. Moments are RFC 3339 both ways, and an unknown one is left out.
//
// Later releases may add fields to replies. The struct tags are the source of docs/openapi.yaml.
package api
