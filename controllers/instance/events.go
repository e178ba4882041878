package instance

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/report"
)

// maxNote is the API server's limit on an Event's note.
const maxNote = 1024

// announce sends one Event for a pass that applied, pruned or failed.
func (r *Reconciler) announce(p *pass, failed *failure) {
	names := map[string][]string{}
	for _, o := range p.objects {
		if o.Repaired {
			names["repaired"] = append(names["repaired"], o.ID.String())
		} else if o.Written {
			names["applied"] = append(names["applied"], o.ID.String())
		}
	}
	kind, reason := corev1.EventTypeNormal, "Applied"
	if len(names) == 0 {
		reason = "Pruned"
	}
	// A finished teardown has no instance left to show an Event on.
	for _, d := range p.disposals {
		if d.Deleted && p.applied {
			names["deleted"] = append(names["deleted"], d.ID.String())
		} else if d.Released && p.applied {
			names["released"] = append(names["released"], d.ID.String())
		}
	}
	var parts []string
	if failed != nil && !failed.waiting() {
		kind, reason, parts = corev1.EventTypeWarning, failed.reason, []string{failed.message}
	}
	for _, verb := range []string{"applied", "repaired", "deleted", "released"} {
		if len(names[verb]) > 0 {
			parts = append(parts, verb+" "+report.List(names[verb], ", "))
		}
	}
	if len(parts) > 0 {
		r.Events.Eventf(p.instance, nil, kind, reason, "Reconcile", "%s", report.Cut(strings.Join(parts, "; "), maxNote))
	}
}

// skippedForNamespace reports whether an object would be applied if its namespace came back.
func skippedForNamespace(o *apply.Object) bool { return o.Skipped && o.JobDigest == "" }
