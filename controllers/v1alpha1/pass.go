package v1alpha1

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
	v1spec "github.com/templateoperator/template-operator/pkg/spec/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/status/mask"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

const maxMessage = 8 << 10

// order is what an instance asks of one deployment.
type order struct {
	instance     client.Object
	templateName string
	parameters   []v1alpha1.Parameter
	sync         bool
	namespace    *corev1.Namespace
	// tracked holds the kinds in the instance's status, and track adds to them there.
	tracked []string
	track   func(context.Context, sets.Set[string]) error
	// save stores a receipt before the pass is over.
	save func(context.Context, string) error
	// willSync reports whether the deployment of the same kind at another place is one that syncs.
	willSync func(context.Context, place) bool
	// shares hears of each object that another deployment has rendered too. It may be called concurrently.
	shares func(object.ID)
	// describe is shown each render, before the operator's marks are on it.
	describe func(documents []manifest.Document, secrets []string)
}

// outcome is what an instance reports of one deployment.
type outcome struct {
	status              v1alpha1.DeploymentStatus
	reason, message     string
	secrets, configMaps v1alpha1.MappingStates
	receipt             string
}

// pass is the scope of one attempt to deploy. Each step fills in what the later ones need.
type pass struct {
	*deployment
	order
	// outcome starts as the last pass left it.
	outcome outcome

	template  *v1alpha1.Template
	plan      *v1spec.Plan
	documents []manifest.Document
	// generated holds the record of each engine that has run.
	generated map[string][]byte
	objects   []*apply.Object
	copies    []copying
	hooks     *hooks.Hooks
	// unsure says that the render may lack objects through no wish of its author.
	unsure bool
	// digests holds the value of annotationRendered for each object.
	digests map[object.ID]string
	// wanted holds what must not be pruned, and usedKinds the kinds of objects.
	wanted    sets.Set[object.ID]
	usedKinds sets.Set[string]
	needed    sets.Set[watch.Target]
	// secrets holds what no message may show.
	secrets []string
	wrote   bool
	// again asks for another pass after this long, whatever the outcome.
	again time.Duration
}

// waitingError ends a pass that has applied what it could, and has yet to succeed or fail.
type waitingError struct{ message string }

func (e *waitingError) Error() string { return e.message }

func fail(reason, format string, args ...any) error {
	return &v1spec.Error{Reason: reason, Err: fmt.Errorf(format, args...)}
}

// deploy runs one pass. Unless it returns an error, which is the operator's own or an *await.Error,
// the pass holds an outcome to report.
func (e *Engine) deploy(ctx context.Context, d *deployment, o order, last outcome) (*pass, error) {
	p := &pass{deployment: d, order: o, outcome: last, needed: sets.Set[watch.Target]{}, generated: map[string][]byte{}}
	if d.receipt == nil {
		d.receipt = parseReceipt(last.receipt)
	}
	var err error
	for _, step := range []func(context.Context, *pass) error{
		e.findTemplate, e.translate, e.renderGoTemplate, e.renderChart, e.prepare, e.copySources,
		e.track, e.keepGenerated, e.preHooks, e.apply, e.prune, e.postHooks,
	} {
		if err = step(ctx, p); err != nil {
			break
		}
	}
	var failure *v1spec.Error
	var waiting *waitingError
	switch {
	case err == nil:
		p.conclude(v1alpha1.Deployed, "", "")
	case errors.As(err, &waiting):
		p.conclude("", "", waiting.message)
	case errors.As(err, &failure) && !await.Pending(err):
		p.conclude(v1alpha1.Failed, failure.Reason, failure.Error())
	default:
		return p, err
	}
	if p.wanted == nil {
		e.claims.suspend(d.place)
	}
	if d.inputs != nil {
		d.inputs.Retain(p.needed.Has)
	}
	return p, nil
}

func (p *pass) conclude(status v1alpha1.DeploymentStatus, reason, message string) {
	p.outcome.status, p.outcome.reason, p.outcome.message = status, reason, p.publish(message, maxMessage)
	p.outcome.receipt = p.receipt.String()
}

// publish makes a text fit for status.
func (p *pass) publish(text string, limit int) string {
	if text == "" {
		return ""
	}
	secrets := p.secrets
	for _, document := range p.documents {
		secrets = append(secrets, secretValues(document.Object)...)
	}
	return messages.Cut(mask.Apply(text, secrets), limit)
}

func (e *Engine) findTemplate(ctx context.Context, p *pass) error {
	var err error
	if p.template, err = e.template(ctx, p.templateName); err != nil {
		return err
	}
	owner := controllerReference(p.kind, p.instance)
	references := inventory.References{Namespaced: owner, Cluster: owner}
	if p.kind == v1alpha1.KindInstance {
		references.Cluster = controllerReference(v1alpha1.KindTemplate, p.template)
	}
	e.open(p.deployment, references)
	return nil
}

// template returns the cache's own copy, which must not be changed.
func (e *Engine) template(ctx context.Context, name string) (*v1alpha1.Template, error) {
	template := &v1alpha1.Template{}
	err := e.Client.Get(ctx, client.ObjectKey{Name: name}, template, client.UnsafeDisableDeepCopy)
	if apierrors.IsNotFound(err) || template.DeletionTimestamp != nil {
		return nil, fail(v1alpha1.ReasonTemplateNotFound, "%s", missingTemplate(name))
	}
	return template, err
}

func missingTemplate(name string) string {
	return fmt.Sprintf("Template %q does not exist; create it first, or name another in spec.template", name)
}

// need returns a Secret or a ConfigMap, and has its changes wake the deployment.
func (e *Engine) need(p *pass, id object.ID) (*object.Live, error) {
	kind, err := e.Kinds.Find(id.GroupKind().WithVersion("v1"))
	if err != nil {
		return nil, err
	}
	if len(validation.IsDNS1123Label(id.Namespace))+len(validation.IsDNS1123Subdomain(id.Name)) > 0 {
		return nil, fmt.Errorf("%s is not a valid namespace and name; correct the Template", id)
	}
	if p.inputs == nil {
		p.inputs = e.Watches.NewSet(watch.Subscriber{Key: p.kind + ":" + p.String(), Enqueue: p.wake})
	}
	target := watch.Target{Resource: kind.Resource, Namespace: id.Namespace, Name: id.Name}
	p.needed.Insert(target)
	informer, err := p.inputs.Open(target)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", id, rbac.Explain(err, kind.Resource.GroupResource()))
	}
	if live := informer.Get(id.Namespace, id.Name); live != nil {
		return live, nil
	}
	return nil, fmt.Errorf("%s does not exist; create it, or correct the Template", id)
}
