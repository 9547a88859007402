package site

import (
	"regexp"

	"charter/internal/job"
)

// foreignArch is that of a machine on which charter cannot run.
const foreignArch = "foreign"

// The clouds' rules for naming machine types, in lower case.
var (
	// archRules are tried in order. Each cloud's last rule is the form of all its names.
	archRules = []struct {
		form *regexp.Regexp
		arch string
	}{
		// AWS
		{regexp.MustCompile(`^mac[\d-][\w-]*\.metal$`), foreignArch},
		{regexp.MustCompile(`^(a1|[a-z]{1,3}\d+g[a-z]*|p\d+e-gb\d+)` + awsSize), job.ARM64},
		{regexp.MustCompile(`^[a-z]{1,3}-?\d[a-z\d-]*` + awsSize), job.AMD64},
		// Azure
		{regexp.MustCompile(`^standard_[a-z]+\d[\d-]*([a-z]*p|\w*_gb\d)`), job.ARM64},
		{regexp.MustCompile(`^(standard|basic)_[a-z]+\d`), job.AMD64},
		// Google
		{regexp.MustCompile(`^([a-z]\da|a4x)` + googleShape), job.ARM64},
		{regexp.MustCompile(`^[a-z]\d[a-z]?` + googleShape), job.AMD64},
		// Oracle
		{regexp.MustCompile(`^(vm|bm)\.(standard\.a\d|gpu\.gb\d)`), job.ARM64},
		{regexp.MustCompile(`^(vm|bm)\.(standard|denseio|optimized|gpu|hpc)`), job.AMD64},
	}

	burstableName = regexp.MustCompile(`^(t\d[a-z]?\.|standard_b\d|(e2|f1|g1)-(micro|small|medium)$)`)

	// Google bills the GPUs of these families as items of their own, and catalogs give them rows of their own.
	gpusPricedApart = regexp.MustCompile(`^(a\dx?-[a-z]+gpu|g\d-standard)-\d`)
)

const (
	awsSize     = `\.(nano|micro|small|medium|large|\d*xlarge|metal(-\d+xl)?)$`
	googleShape = `-(micro|small|medium|standard|highcpu|[a-z]+mem|[a-z]+gpu)\b`
)

// archOf returns the architecture that a type's name in lower case tells, or "".
func archOf(name string) string {
	for _, rule := range archRules {
		if rule.form.MatchString(name) {
			return rule.arch
		}
	}
	return ""
}
