// Package market holds the policies that choose between spot machines, on-demand machines and waiting.
package market

import "charter/internal/plan"

// OnDemand never uses spot machines.
type OnDemand struct{}

// Choose implements plan.Market.
func (OnDemand) Choose(*plan.Stance) plan.Choice { return plan.Choice{OnDemand: true, Final: true} }
