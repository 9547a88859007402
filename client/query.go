package client

import (
	"fmt"
	"net/url"
	"time"
)

// set adds a parameter unless it has the zero value, which stands for the server's default.
func set[T comparable](query url.Values, name string, value T) {
	var zero T
	if value != zero {
		query.Set(name, fmt.Sprint(value))
	}
}

// setGiven adds a parameter for which zero is a value like any other.
func setGiven(query url.Values, name string, value *int) {
	if value != nil {
		query.Set(name, fmt.Sprint(*value))
	}
}

func setTime(query url.Values, name string, t time.Time) {
	if !t.IsZero() {
		query.Set(name, t.Format(time.RFC3339Nano))
	}
}
