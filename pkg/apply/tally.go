package apply

import "github.com/templateoperator/template-operator/pkg/metrics"

// Tally sums up what Apply did to these objects.
func Tally(objects []*Object) metrics.Writes {
	var did metrics.Writes
	for _, o := range objects {
		switch {
		case o.Repaired:
			did.Repaired++
			did.Applied++
		case o.Written:
			did.Applied++
		case o.Settled() && !o.Skipped && o.Fight == nil:
			did.Skipped++
		}
	}
	return did
}
