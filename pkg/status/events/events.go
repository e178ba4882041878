// Package events records Events. It writes each one directly, because client-go's recorder merges Events
// that differ only in their note, and ours name the objects that changed.
package events

import (
	"cmp"
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	eventsclient "k8s.io/client-go/kubernetes/typed/events/v1"
	recordutil "k8s.io/client-go/tools/record/util"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

// maxNote is the API server's limit on an Event's note.
const maxNote = 1024

// Recorder records Events about objects of one kind.
type Recorder struct {
	Client eventsclient.EventsGetter
	Kind   schema.GroupVersionKind
}

// Normal records an Event of that type.
func (r Recorder) Normal(ctx context.Context, about metav1.Object, reason, note string) {
	r.record(ctx, about, corev1.EventTypeNormal, reason, note)
}

// Warning records an Event of that type.
func (r Recorder) Warning(ctx context.Context, about metav1.Object, reason, note string) {
	r.record(ctx, about, corev1.EventTypeWarning, reason, note)
}

func (r Recorder) record(ctx context.Context, about metav1.Object, eventType, reason, note string) {
	now := time.Now()
	// The API server keeps the Events of cluster-scoped objects in the default namespace.
	_, err := r.Client.Events(cmp.Or(about.GetNamespace(), metav1.NamespaceDefault)).Create(ctx, &eventsv1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: recordutil.GenerateEventName(about.GetName(), now.UnixNano())},
		Regarding: corev1.ObjectReference{
			APIVersion: r.Kind.GroupVersion().String(), Kind: r.Kind.Kind,
			Namespace: about.GetNamespace(), Name: about.GetName(), UID: about.GetUID(),
		},
		EventTime:           metav1.NewMicroTime(now),
		ReportingController: object.FieldManager,
		ReportingInstance:   object.FieldManager,
		Action:              "Reconcile",
		Type:                eventType,
		Reason:              reason,
		Note:                messages.Cut(note, maxNote),
	}, metav1.CreateOptions{})
	if err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Could not record an Event", "reason", reason)
	}
}
