package instance

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/parameters"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status"
)

// pass is the scope of one reconcile. Each step fills in what the later ones need.
type pass struct {
	*memory
	// instance is as the server last gave it, and status is what it will be given.
	instance   *v2alpha1.TemplateInstance
	status     *v2alpha1.TemplateInstanceStatus
	conditions status.Conditions

	// template is, from chooseRevision on, as of the instance's revision. lagging says that there is a newer one.
	template *v2alpha1.Template
	lagging  bool
	checked  spec.Checked
	// user is the instance's ServiceAccount, if it names one.
	user     string
	resolved *parameters.Resolved
	rendered *render.Result
	objects  []*apply.Object
	// unreserve gives back the memory that was set aside for objects.
	unreserve func()
	// hooks is nil for a Go template. chartNews says that the chart or its values have changed.
	hooks     *hooks.Hooks
	chartNews bool
	// unsure says that the render may lack objects through no wish of its author.
	unsure bool
	// applied says that the apply step ran, so that objects hold their outcomes.
	applied   bool
	disposals []*inventory.Disposal
	// unpruned says that orphans wait for an approval.
	unpruned bool
	// frozen is the value for FrozenAnnotation.
	frozen string
	// secrets holds what no message may show.
	secrets []string
	// needed holds the inputs that this pass depends on, and sourced says that it read a source.
	needed  sets.Set[watch.Target]
	sourced bool
	// awaitsKinds asks for another pass when the cluster's kinds or the guard change.
	awaitsKinds bool
	// again asks for another pass after this long, whatever the outcome.
	again time.Duration
}

func newPass(instance *v2alpha1.TemplateInstance, m *memory) *pass {
	p := &pass{memory: m, instance: instance, status: instance.Status.DeepCopy(), frozen: instance.Annotations[v2alpha1.FrozenAnnotation]}
	p.needed = sets.Set[watch.Target]{}
	p.conditions = status.Conditions{List: &p.status.Conditions, Generation: instance.Generation}
	p.status.TrackedGVKs = formatKinds(trackedKinds(instance))
	p.recallRecord()
	return p
}

func (p *pass) succeed(condition, reason, message string) {
	p.conditions.Set(condition, metav1.ConditionTrue, reason, message)
}

// need returns one named object, or nil, and has its changes wake the instance.
func (p *pass) need(target watch.Target) (*object.Live, error) {
	p.needed.Insert(target)
	informer, err := p.inputs.Open(target)
	return informer.Get(target.Namespace, target.Name), err
}

// withItsFleet is the call for something that all of a Template's instances may be waiting for. A new one
// goes ahead of the others.
func (p *pass) withItsFleet() func() {
	if p.status.FirstAppliedAt == nil {
		return p.wake
	}
	return p.rally
}

func (p *pass) comeBackIn(pause time.Duration) {
	if pause = max(pause, time.Millisecond); p.again == 0 || pause < p.again {
		p.again = pause
	}
}

// failure is a step's error that users are told of. Any other error is the operator's own, and is
// logged and retried.
type failure struct {
	condition, reason, message string
	// retry is for causes that no watch would report the end of.
	retry bool
}

func (f *failure) Error() string { return f.message }

// waiting reports whether the step is merely not done yet.
func (f *failure) waiting() bool { return f.reason == v2alpha1.ReasonWaiting }
