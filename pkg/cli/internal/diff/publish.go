package diff

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/rollout"
	"github.com/templateoperator/template-operator/pkg/spec"
	"github.com/templateoperator/template-operator/pkg/status/fields"
	"github.com/templateoperator/template-operator/pkg/status/outputs"
	"github.com/templateoperator/template-operator/pkg/typedkind"
	"github.com/templateoperator/template-operator/pkg/typedkind/definition"
)

// Publisher works out which kinds the cluster would serve, and what applying their objects would do.
type Publisher struct {
	// Live reads as the operator where that is allowed, and User has the rights of whoever would apply the files.
	Live      client.Reader
	User      dynamic.Interface
	Kinds     *discovery.Catalog
	Revisions *rollout.Store
	Key       secretstore.Key

	publications []*publication
}

// publication is a kind, and what would become of its CRD.
type publication struct {
	typedkind.Kind
	// served is nil if the cluster lacks the CRD, and next if the kind would not be served.
	served, next *apiextensionsv1.CustomResourceDefinition
	// failure is what the condition APIPublished would report.
	failure *Failure
}

func (p *publication) changes() bool {
	return p.next != nil && p.next != p.served && (p.served == nil || !definition.IsServed(p.next, p.served))
}

// Publish gives each proposed Template that has spec.api its publication.
func (p *Publisher) Publish(ctx context.Context, proposals []*Proposal) (err error) {
	for _, proposal := range proposals {
		if proposal.Template.Spec.API == nil {
			continue
		}
		if proposal.publication, err = p.publish(ctx, proposal.Template, proposal.live); err != nil {
			return fmt.Errorf("Template %s: %w", nameOf(proposal.Template), err)
		}
	}
	return nil
}

// publish decides as the manager does. before is the live Template that this one replaces, if any.
func (p *Publisher) publish(ctx context.Context, template, before *v2alpha1.Template) (*publication, error) {
	kind, _ := typedkind.Of(template)
	out, served := &publication{Kind: kind}, &apiextensionsv1.CustomResourceDefinition{}
	if err := p.Live.Get(ctx, client.ObjectKey{Name: kind.CRDName()}, served); err == nil {
		out.served = served
	} else if !apierrors.IsNotFound(err) {
		return nil, needs("get customresourcedefinitions", "reading its CRD", err)
	}
	conflict := p.checkClaim(out)
	p.publications = append(p.publications, out)
	if conflict != nil {
		out.failure = newFailure(v2alpha1.ReasonCRDConflict, conflict.Error())
		return out, nil
	}
	// A read that fails is this command's fault, and anything else the Template's.
	var unread error
	in := definition.Input{Template: template, Kept: p.kept(template, before), Served: out.served}
	in.Stored = func() (specs []map[string]any, _ error) {
		specs, unread = p.storedSpecs(ctx, kind)
		return specs, unread
	}
	var err error
	if in.Plan, err = p.statusPlan(ctx, template); errors.As(err, new(*apierrors.StatusError)) && !apierrors.IsNotFound(err) {
		return nil, err
	}
	if err == nil {
		err = definition.Check(template, in.Plan)
	}
	if err == nil {
		out.next, err = definition.Build(in)
	}
	if errors.Is(err, definition.ErrTypeChanged) {
		out.next, out.failure = out.served, newFailure(v2alpha1.ReasonTypeChanged, err.Error())
	} else if err != nil {
		out.next, out.failure = out.served, newFailure(v2alpha1.ReasonSpecInvalid, err.Error())
	}
	return out, unread
}

// checkClaim returns an error if the kind or its CRD is another's.
func (p *Publisher) checkClaim(claim *publication) error {
	for _, earlier := range p.publications {
		if earlier.next != nil && (earlier.CRDName() == claim.CRDName() || earlier.GVK.GroupKind() == claim.GVK.GroupKind()) {
			return fmt.Errorf("CustomResourceDefinition %s would belong to Template %s; choose another group or kind", earlier.CRDName(), earlier.Template)
		}
	}
	if claim.served != nil {
		return claim.CheckCRD(claim.served)
	}
	if other, err := p.Kinds.Nearest(claim.GVK); err == nil && other.Resource.GroupResource() != claim.Resource().GroupResource() {
		return fmt.Errorf("the cluster already has the kind %s, as %s; choose another kind or group", claim.GVK.Kind, other.Resource.GroupResource())
	}
	return nil
}

// kept returns the other revisions that the manager would have just after the edit.
func (p *Publisher) kept(template, before *v2alpha1.Template) (specs []*v2alpha1.TemplateSpec) {
	revisions, current := p.Revisions.Kept(template), rollout.RevisionOf(template).Name
	if before != nil && rollout.Staged(template) {
		revisions = append(revisions, rollout.RevisionOf(before))
	}
	for _, revision := range revisions {
		if revision.Name != current {
			specs = append(specs, &revision.Spec)
		}
	}
	return specs
}

func (p *Publisher) statusPlan(ctx context.Context, template *v2alpha1.Template) (*fields.Plan, error) {
	declared := template.Spec.Status
	if declared == nil || declared.IncludeFrom == nil {
		return spec.OwnStatusFields(template)
	}
	source := &unstructured.Unstructured{}
	source.SetGroupVersionKind(corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	if err := p.Live.Get(ctx, client.ObjectKey{Namespace: template.Namespace, Name: declared.IncludeFrom.Name}, source); err != nil {
		return nil, needs("get configmaps in "+template.Namespace, "reading spec.status.includeFrom", err)
	}
	return outputs.Compile(declared, object.Snapshot(source))
}

func (p *Publisher) storedSpecs(ctx context.Context, kind typedkind.Kind) (specs []map[string]any, err error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind.GVK)
	err = each(ctx, p.Live, list, func(typed *unstructured.Unstructured) {
		values, _ := typed.Object["spec"].(map[string]any)
		specs = append(specs, values)
	})
	return specs, needs("list "+kind.CRDName()+" in all namespaces", "looking for the objects that still use a field", err)
}

// Find returns the kinds of the proposed Templates, and those of the wanted ones that are published or that a live Template
// asks for. Call it after Publish. With an error, it returns those that it has found so far.
func (p *Publisher) Find(ctx context.Context, wanted []schema.GroupKind) (map[schema.GroupKind]typedkind.Kind, error) {
	err := p.readLive(ctx, wanted)
	found := map[schema.GroupKind]typedkind.Kind{}
	for _, known := range p.publications {
		found[known.GVK.GroupKind()] = p.publicationOf(known.GVK.GroupKind()).Kind
	}
	return found, err
}

// publicationOf returns the one that would be served or, failing that, one that is refused, or nil.
func (p *Publisher) publicationOf(kind schema.GroupKind) (found *publication) {
	for _, known := range p.publications {
		if known.GVK.GroupKind() == kind && (found == nil || found.next == nil) {
			found = known
		}
	}
	return found
}

// readLive looks in the cluster for the kinds that no proposed Template would publish.
func (p *Publisher) readLive(ctx context.Context, wanted []schema.GroupKind) error {
	const purpose = "looking for published kinds"
	isMissing := func(kind schema.GroupKind) bool {
		known := p.publicationOf(kind)
		return slices.Contains(wanted, kind) && (known == nil || known.next == nil)
	}
	if !slices.ContainsFunc(wanted, isMissing) {
		return nil
	}
	err := each(ctx, p.Live, &apiextensionsv1.CustomResourceDefinitionList{}, func(crd *apiextensionsv1.CustomResourceDefinition) {
		if kind, ok := typedkind.OfCRD(crd); ok && isMissing(kind.GVK.GroupKind()) {
			p.publications = append(p.publications, &publication{Kind: kind, served: crd, next: crd})
		}
	}, client.HasLabels{typedkind.LabelPublished})
	// A Template may be waiting for the operator's right to make its CRD.
	lacksCRD := func(kind schema.GroupKind) bool {
		_, err := p.Kinds.Nearest(kind.WithVersion(""))
		return isMissing(kind) && err != nil
	}
	if err != nil || !slices.ContainsFunc(wanted, lacksCRD) {
		return needs("list customresourcedefinitions", purpose, err)
	}
	var errs []error
	err = each(ctx, p.Live, &v2alpha1.TemplateList{}, func(template *v2alpha1.Template) {
		if kind, ok := typedkind.Of(template); ok && lacksCRD(kind.GVK.GroupKind()) {
			_, err := p.publish(ctx, template, nil)
			errs = append(errs, err)
		}
	})
	return errors.Join(append(errs, needs("list templates in all namespaces", purpose, err))...)
}

// needs says what a request that has failed was for and, if it was forbidden, which right it takes.
func needs(right, purpose string, err error) error {
	switch {
	case err == nil:
		return nil
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%s needs the right to %s: %w", purpose, right, err)
	}
	return fmt.Errorf("%s: %w", purpose, err)
}
