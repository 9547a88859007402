// Package price says what rented machines cost, and have cost.
package price

import "charter/internal/unit"

// Tariff is how one machine is charged, from its launch to its end.
type Tariff struct {
	Hourly  unit.Money    `json:"hourly"` // with its disk and its address
	Unit    unit.Duration `json:"unit"`   // each that is begun is charged whole; never zero
	Minimum unit.Duration `json:"minimum,omitempty"`
}

// Paid returns for how long a machine is charged if it lives so long. It may live that long at no more cost.
func (t Tariff) Paid(life unit.Duration) unit.Duration {
	return max(life, t.Minimum).Ceil(t.Unit)
}

// Bill returns what a machine costs if it lives so long, rounded up.
func (t Tariff) Bill(life unit.Duration) unit.Money { return t.For(t.Paid(life)) }

// For returns what so much paid time costs, rounded up.
func (t Tariff) For(paid unit.Duration) unit.Money {
	return unit.Money(unit.MulDivUp(int64(t.Hourly), int64(paid), int64(unit.Hour)))
}
