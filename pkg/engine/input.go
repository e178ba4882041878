package engine

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/templateoperator/template-operator/pkg/apply"
	"github.com/templateoperator/template-operator/pkg/apply/drift"
	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/object"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/render/manifest"
)

// Input is what one instance should have. Its objects are Manifests, then those of Templates, then Copies.
type Input struct {
	// Instance is nil for a build without a cluster.
	Instance *Instance
	// Enqueue is called when a render that Build waited for is ready.
	Enqueue func()
	// Namespace takes the namespaced objects that name none.
	Namespace string
	// Tenant is whose share of the render workers is used.
	Tenant string

	Manifests []manifest.Document
	// Templates holds at most one with a chart.
	Templates []Template
	Copies    []Copy

	// Secrets holds values that no message may show. The engine adds the generated ones and, with
	// MaskSecretData, the data of every rendered Secret.
	Secrets        []string
	MaskSecretData bool

	Policy Policy
}

// Template is one Go template or chart.
type Template struct {
	// Request lacks what the engine adds: the generated values, the chart's archive and the cluster.
	Request render.Request
	// Chart is set if Request.Helm is.
	Chart *Chart
	// Record is the key of the template's generated values, and one of those that Open was given.
	Record types.NamespacedName
	// Publisher, if set, is the template's namespace. Values that another publisher's template generated
	// are given to this one only if the instance's own objects hold them anyway.
	Publisher string
	// Regenerate says that somebody has asked for new values, which may therefore overwrite live ones. Unlike the
	// Request's Rotation, it does not need the record to tell.
	Regenerate bool
}

// Chart says where a chart is, and how it is installed.
type Chart struct {
	Source      charts.Source
	Credentials func() (charts.Credentials, error)
	// Enqueue, if set, is called in place of the Input's when the download ends.
	Enqueue func()
	// LookupAs is the user that lookup reads as. Without one it reads as the operator, and only in the
	// Input's namespace, since a tenant's parameter may say what to look up.
	LookupAs  string
	SkipHooks bool
	// TakeOver lets the instance take the objects of the Helm release of its name.
	TakeOver bool
	// Release describes that release. It is called only with TakeOver and an Instance.
	Release func() (inventory.HelmRelease, error)
	// RetryHooks runs a failed hook again when its value changes.
	RetryHooks string
	// DigestLength, if set, shortens the digest of the chart's inputs in State.
	DigestLength int
}

// Copy mirrors another object. It is no part of any edit, so its failure holds back nothing else.
type Copy struct {
	Source, Target object.ID
	// Object is the copy to apply. It is nil if Source is Target, or if Err says why there is none. An
	// existing copy is then left as it is.
	Object *unstructured.Unstructured
	Err    error
}

// Policy says how objects are applied and pruned. Its zero value applies and prunes everything, as the
// operator.
type Policy struct {
	// ApplyAs is the user to impersonate for creations and changes.
	ApplyAs string
	Ignore  drift.Ignore
	// Adopt takes over existing objects in the instance's namespace that nobody owns.
	Adopt bool
	// Allow, if set, returns an error for an object that the instance may not have.
	Allow func(object.ID) error
	// LeaveAlone, if set, picks live objects that are rendered and are not to be written. It may be called
	// concurrently.
	LeaveAlone func(*object.Live) bool
	// Judge, if set, turns steps on. It says whether a live object holds back the steps above its own.
	Judge func(*object.Live) apply.Verdict

	// Spare, if set, picks objects that are not this instance's to prune, though they have its marks.
	Spare func(object.ID) bool
	// PruneAllOrNothing prunes nothing while any object is not applied. Otherwise such an object holds back
	// only its own namespace and the cluster scope.
	PruneAllOrNothing bool
	// MaxPrunePercent, if set, blocks a prune that would delete more than this share of the objects, unless
	// PruneApproval is its BlockedPrune.Digest.
	MaxPrunePercent *int32
	PruneApproval   string
}

func (p *Policy) allow(id object.ID) error {
	if p.Allow == nil {
		return nil
	}
	return p.Allow(id)
}
