package instance

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/render/reads"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/status"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
	"github.com/templateoperator/template-operator/pkg/typedkind"
)

// scope holds the data of one reconcile. Each step fills in what the later ones need.
type scope struct {
	state *instanceState
	cause trigger

	// instance is as the server last gave it. status is what it will be given, and conditions edits that.
	instance   *v2alpha1.TemplateInstance
	status     *v2alpha1.TemplateInstanceStatus
	conditions status.Conditions
	// frozen is the value for v2alpha1.FrozenAnnotation.
	frozen string
	// changesWaiting says that the instance is frozen, and differs from what was applied.
	changesWaiting bool
	// stored is the engine's state. It goes into status when the reconcile concludes.
	stored engine.State

	// namespace is the cache's own, and is set once the instance is admitted in it.
	namespace *corev1.Namespace
	// typed names the instance's typed object, if it has one. It is set together with namespace, once the mark is checked.
	typed *typedkind.Mark
	// template is as of the instance's revision, once that is chosen. held says that there is a newer one.
	template *v2alpha1.Template
	held     bool
	// earlierVersion is the version that the instance is pinned to, unless that is the Template's own.
	earlierVersion string
	// awaitedVersion is the one that the instance asks for, while a rollout holds it on another.
	awaitedVersion string
	// modeKnown says that the Template's sync.mode has been read, though the instance may have no revision of it.
	modeKnown bool
	// chartDigest is the one that the revision fixes, if the Template is staged or the version is an earlier one.
	chartDigest string
	parameters  *parameters.Resolved
	desired     *engine.Desired
	result      engine.Result
	// secrets holds what no message may show.
	secrets []string
	// knownReads holds the answers of namespaceReads.
	knownReads map[readsKey]reads.Set

	// maintainErr is an internal error that did not keep the reconcile from writing its status.
	maintainErr error
	// readSources says that the reconcile has got as far as the parameters.
	readSources bool
	// polls says that a source cannot be watched, perhaps because its kind is not served yet.
	polls bool
	// retryAfter asks for another reconcile after this long, whatever the outcome.
	retryAfter time.Duration
}

func newScope(instance *v2alpha1.TemplateInstance, state *instanceState, cause trigger) *scope {
	s := &scope{
		state: state, cause: cause, instance: instance, status: instance.Status.DeepCopy(),
		frozen: instance.Annotations[v2alpha1.FrozenAnnotation], stored: v2spec.StateOf(instance), knownReads: map[readsKey]reads.Set{},
	}
	s.conditions = status.Conditions{List: &s.status.Conditions, Generation: instance.Generation}
	return s
}

// closeDesired frees the render, which a scope that waits for its status fields would otherwise keep.
func (s *scope) closeDesired() {
	if s.desired != nil {
		s.desired.Close()
		s.desired, s.result = nil, engine.Result{}
	}
}

// objects returns the rendered objects, if there are any.
func (s *scope) objects() []*apply.Object {
	if s.desired == nil {
		return nil
	}
	return s.desired.Objects
}

func (s *scope) templateGeneration() int64 {
	if s.template == nil {
		return 0
	}
	return s.template.Generation
}

func (s *scope) setTrue(condition, reason, message string) {
	s.conditions.Set(condition, metav1.ConditionTrue, reason, message+s.redirection(reason))
}

func (s *scope) setNotSynced(reason, message string) {
	s.conditions.Set(v2alpha1.ConditionSynced, metav1.ConditionFalse, reason, message+s.redirection(reason))
}

// list joins names or messages that may hold a secret.
func (s *scope) list(items []string, separator string) string {
	return mask.Apply(messages.List(items, separator), s.secrets)
}

func (s *scope) retryIn(delay time.Duration) {
	s.retryAfter = await.Sooner(s.retryAfter, max(delay, time.Millisecond))
}

// enqueueWithFleet returns the callback for something that all of a Template's instances may be waiting
// for. A new instance goes ahead of the others.
func (s *scope) enqueueWithFleet() func() {
	if s.status.FirstAppliedAt == nil {
		return s.state.enqueueForInput
	}
	return s.state.enqueueBulkForInput
}
