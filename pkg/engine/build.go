package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/hooks"
	"github.com/templateoperator/template-operator/pkg/kube/await"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
	"github.com/templateoperator/template-operator/pkg/status/mask"
)

// Desired is what an instance should have. It serves one Plan. Call Close when done with it.
type Desired struct {
	// Objects is in the order of the Input. A problem with one object is in its Err.
	Objects []*apply.Object
	// Copies has an entry for each of the Input's.
	Copies []*CopyResult
	// Chart is nil unless one was rendered.
	Chart *RenderedChart
	// Warnings says what was changed in a chart's output, or left out of it.
	Warnings []string
	// Secrets holds the values that no message may show.
	Secrets []string
	// Kinds is the catalog that Objects were resolved with. Without a cluster, it knows the rendered CRDs.
	Kinds *discovery.Catalog

	input Input
	// renders holds the result of each of the Input's templates that has rendered so far.
	renders []*render.Result
	// requests holds what each was rendered from, and records the instance's stored generated values.
	requests []render.Request
	records  map[types.NamespacedName][]byte
	// compared holds, for each Secret that may get a generated value, the version that it was checked against.
	compared      map[object.ID]string
	releaseMemory func()
	// takeover is nil unless the chart may take over a Helm release.
	takeover *takeover
}

// RenderedChart holds what a chart gives beside its ordinary objects.
type RenderedChart struct {
	// Version and Digest are those of what was downloaded.
	Version, Digest string
	Hooks           *hooks.Hooks

	settings *Chart
	result   *render.Result
	// missingCRDs holds those in crds/ whose kinds the cluster does not serve.
	missingCRDs []*unstructured.Unstructured
}

// CRDs decodes the contents of the chart's crds/ folders.
func (c *RenderedChart) CRDs() ([]manifest.Document, error) { return c.result.CRDs() }

// Build renders the Input. It writes nothing, and reads the cluster only for a chart's lookups, for the Secrets
// that a generated value could overwrite, and for the objects of a Helm release that is to be taken over.
func (e *Engine) Build(ctx context.Context, input Input) (built *Desired, err error) {
	d := &Desired{input: input, Secrets: slices.Clone(input.Secrets), Kinds: e.Kinds}
	// Deferred, so that not even a panic keeps the reserved memory.
	defer func() {
		if built == nil {
			d.Close()
		}
	}()
	err = e.build(ctx, d)
	if errors.Is(err, errRenderAgain) {
		d.Close()
		d = &Desired{input: input, Secrets: d.Secrets, Kinds: e.Kinds}
		err = e.build(ctx, d)
	}
	if input.MaskSecretData && !await.Pending(err) {
		d.addSecretData(err == nil)
	}
	if err != nil {
		return nil, masked(err, d.Secrets)
	}
	for i, warning := range d.Warnings {
		d.Warnings[i] = mask.Apply(warning, d.Secrets)
	}
	return d, nil
}

func (e *Engine) build(ctx context.Context, d *Desired) error {
	if err := e.readRecords(d); err != nil {
		return err
	}
	if err := e.findRelease(ctx, d); err != nil {
		return err
	}
	for _, template := range d.input.Templates {
		if err := e.render(ctx, d, template); err != nil {
			return err
		}
	}
	// Decoded objects take many times the memory of their text, so a large render waits for its share.
	d.releaseMemory = e.Renderers.Reserve(d.input.Instance.requester(types.NamespacedName{}), d.input.Enqueue, d.renders...)
	if d.releaseMemory == nil {
		return await.For(await.Memory, "memory to decode a large render")
	}
	if err := e.prepare(d); err != nil {
		return err
	}
	if err := e.surveyRelease(ctx, d); err != nil {
		return err
	}
	changed, err := e.keepLiveValues(ctx, d)
	if changed {
		err = e.prepare(d)
	}
	for _, o := range d.ObjectsAndHooks() {
		if version, ok := d.compared[o.ID]; ok {
			o.Compared = &version
		}
	}
	if err != nil {
		return err
	}
	d.addCopies()
	return d.checkInherited()
}

// prepare turns the renders into objects.
func (e *Engine) prepare(d *Desired) error {
	documents, err := d.documents()
	if err != nil {
		return &Failure{Reason: InvalidObjects, Err: err}
	}
	if limit := e.Renderers.Limits().Objects; len(documents)+len(d.input.Copies) > limit {
		return &Failure{Reason: TooManyObjects, Err: fmt.Errorf("the Template gives more than the limit of %d objects; split it or raise --max-objects", limit)}
	}
	if err := d.findKinds(documents); err != nil {
		return &Failure{Reason: ChartFailed, Err: err}
	}
	if d.Objects, err = apply.Prepare(documents, d.input.Namespace, d.Kinds); err != nil {
		return &Failure{Reason: InvalidObjects, Err: err}
	}
	if err := d.prepareHooks(); err != nil {
		return &Failure{Reason: InvalidHooks, Err: err}
	}
	d.awaitMissingCRDs()
	for _, o := range d.ObjectsAndHooks() {
		o.Err = cmp.Or(d.input.Policy.allow(o.ID), o.Err)
	}
	d.markLenient(documents)
	return nil
}

// markLenient lets the objects and hooks of a Helm 3 chart lose what Helm 3 would pass over.
func (d *Desired) markLenient(documents []manifest.Document) {
	if !slices.ContainsFunc(d.input.Templates, func(t Template) bool { return t.Request.Helm != nil && !t.Request.Helm.V4 }) {
		return
	}
	for i, o := range d.ObjectsAndHooks() {
		isHook := i >= len(documents)
		o.Lenient = isHook || documents[i].File != ""
	}
}

// Dropped says, after an Apply, what is left out of the chart's live objects. fresh is the same for the objects and
// hooks that this Apply created or changed.
func (d *Desired) Dropped() (standing, fresh []string) {
	for i, o := range d.ObjectsAndHooks() {
		warning := o.Warning()
		if warning != "" && i < len(d.Objects) {
			standing = append(standing, warning)
		}
		if warning != "" && o.Written && !o.Repaired {
			fresh = append(fresh, warning)
		}
	}
	return standing, fresh
}

// Close gives back the memory that was reserved for the objects.
func (d *Desired) Close() {
	if d.takeover != nil {
		d.input.Instance.Inventory.ForgetInherited()
	}
	if d.releaseMemory != nil {
		d.releaseMemory()
		d.releaseMemory = nil
	}
}

// GeneratedValues returns the passwords and keys that the templates generated, or were given again.
func (d *Desired) GeneratedValues() []string {
	var values []string
	for _, result := range d.renders {
		values = append(values, render.GeneratedValues(result.Generated)...)
	}
	return values
}

// IDs returns the identity of everything that must not be pruned: objects, hooks and copies.
func (d *Desired) IDs() sets.Set[object.ID] {
	ids := sets.Set[object.ID]{}
	for _, o := range d.ObjectsAndHooks() {
		ids.Insert(o.ID)
	}
	for _, c := range d.Copies {
		ids.Insert(c.Target)
	}
	return ids
}

// ObjectsAndHooks adds a chart's hooks to the rendered objects.
func (d *Desired) ObjectsAndHooks() []*apply.Object {
	if d.Chart == nil || d.Chart.Hooks == nil {
		return d.Objects
	}
	return slices.Concat(d.Objects, d.Chart.Hooks.Objects)
}

// documents decodes the ordinary objects of the renders, and puts them after the manifests.
func (d *Desired) documents() ([]manifest.Document, error) {
	documents := slices.Clone(d.input.Manifests)
	for _, result := range d.renders {
		rendered, err := result.Documents()
		if err != nil {
			return documents, err
		}
		documents = append(documents, rendered...)
	}
	return documents, nil
}

func (d *Desired) prepareHooks() error {
	if d.Chart == nil {
		return nil
	}
	rendered, err := d.Chart.result.Hooks()
	if err != nil {
		return err
	}
	d.Chart.Hooks, err = hooks.Prepare(rendered, d.Chart.settings.SkipHooks, d.input.Namespace, d.Kinds)
	return err
}

// addSecretData adds the data of the rendered Secrets to what is masked. A build that failed has only the
// documents that it got to.
func (d *Desired) addSecretData(built bool) {
	var objects []*unstructured.Unstructured
	if built {
		for _, o := range d.ObjectsAndHooks() {
			objects = append(objects, o.Rendered, o.Body())
		}
	} else {
		documents, _ := d.documents() // The failure that is being masked covers this error.
		objects = objectsOf(documents)
	}
	for _, u := range objects {
		d.Secrets = append(d.Secrets, SecretData(u)...)
	}
}

// SecretData returns the values of a Secret, in plain or base64 form, and nothing for another kind.
func SecretData(u *unstructured.Unstructured) []string {
	if u.GroupVersionKind().GroupKind() != object.Secret {
		return nil
	}
	return object.TextsOf(u.Object["stringData"], object.TextsOf(u.Object["data"], nil))
}

func objectsOf(documents []manifest.Document) []*unstructured.Unstructured {
	objects := make([]*unstructured.Unstructured, len(documents))
	for i, document := range documents {
		objects[i] = document.Object
	}
	return objects
}
