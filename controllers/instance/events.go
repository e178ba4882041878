package instance

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	recordutil "k8s.io/client-go/tools/record/util"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// maxNote is the API server's limit on an Event's note.
const maxNote = 1024

// announce sends one Event for a pass that applied, pruned or failed.
func (r *Reconciler) announce(ctx context.Context, p *pass, failed *failure) {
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
		} else if d.Orphaned && p.applied {
			names["released"] = append(names["released"], d.ID.String())
		}
	}
	var parts []string
	if failed != nil && !failed.waiting() {
		kind, reason, parts = corev1.EventTypeWarning, failed.reason, []string{failed.message}
	}
	for _, verb := range []string{"applied", "repaired", "deleted", "released"} {
		if len(names[verb]) > 0 {
			parts = append(parts, verb+" "+mask.Apply(messages.List(names[verb], ", "), p.secrets))
		}
	}
	if len(parts) > 0 {
		r.event(ctx, p, kind, reason, strings.Join(parts, "; "))
	}
}

// count adds what the pass did to the metrics.
func (p *pass) count() {
	if !p.applied {
		return
	}
	did := apply.Tally(p.objects)
	for _, d := range p.disposals {
		if d.Deleted || d.Orphaned {
			did.Pruned++
		}
	}
	did.Count()
}

// event writes directly, because client-go's recorder folds Events that differ only in their note.
func (r *Reconciler) event(ctx context.Context, p *pass, kind, reason, note string) {
	now := time.Now()
	_, err := r.Events.Events(p.instance.Namespace).Create(ctx, &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: recordutil.GenerateEventName(p.instance.Name, now.UnixNano())},
		Regarding: corev1.ObjectReference{
			APIVersion: v2alpha1.GroupVersion.String(), Kind: "TemplateInstance",
			Namespace: p.instance.Namespace, Name: p.instance.Name, UID: p.instance.UID,
		},
		EventTime:           metav1.NewMicroTime(now),
		ReportingController: object.FieldManager,
		ReportingInstance:   object.FieldManager,
		Action:              "Reconcile",
		Type:                kind,
		Reason:              reason,
		Note:                messages.Cut(note, maxNote),
	}, metav1.CreateOptions{})
	if err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Could not record an Event", "reason", reason)
	}
}

// skippedForNamespace reports whether an object would be applied if its namespace came back.
func skippedForNamespace(o *apply.Object) bool { return o.Skipped && o.JobDigest == "" }
