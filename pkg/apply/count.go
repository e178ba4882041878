package apply

import "github.com/templateoperator/template-operator/pkg/metrics"

// Count sums up what Apply did to these objects.
func Count(objects []*Object) metrics.Writes {
	var writes metrics.Writes
	for _, o := range objects {
		switch {
		case o.Repaired:
			writes.Repaired++
			writes.Applied++
		case o.Written:
			writes.Applied++
		case o.Settled() && !o.Skipped && o.Fight == nil:
			writes.Skipped++
		}
	}
	return writes
}
