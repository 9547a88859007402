package fleet

import "charter/internal/plan"

// Search returns the best plan that it finds for a demand's goal, and reports whether any met its terms.
func Search(*plan.Demand) (plan.Solution, bool) { return plan.Solution{}, false }

// Shift returns the demand's old plan, brought up to date without a search, and reports whether it meets the terms.
func Shift(*plan.Demand) (plan.Solution, bool) { return plan.Solution{}, false }
