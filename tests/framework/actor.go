package framework

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/tests/framework/controlplane"
)

// Lines of a Template's spec.
const (
	StrictMode   = "sync: {mode: strict}\n"
	AppliedAsOwn = "applyAs: InstanceServiceAccount\n"
)

const webhookRefusal = "denied the request"

// Actor is a user with a client certificate, and only the rights that a test binds.
type Actor struct {
	NS       *Namespace
	Name     string
	Client   client.Client
	Warnings *WarningLog
}

// WarningLog holds the warnings that the API server has sent to a client.
type WarningLog []string

// HandleWarningHeaderWithContext implements rest.WarningHandlerWithContext.
func (w *WarningLog) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	*w = append(*w, text)
}

// Actor returns a user who has no rights yet.
func (ns *Namespace) Actor(name string, groups ...string) Actor {
	ns.T.Helper()
	a := Actor{NS: ns, Name: ns.Expand(name), Warnings: &WarningLog{}}
	config, err := Cluster.User(a.Name, groups...)
	require.NoError(ns.T, err)
	config.WarningHandlerWithContext = a.Warnings
	a.Client, err = controlplane.NewClient(config)
	require.NoError(ns.T, err)
	return a
}

// Editor returns a user who has the built-in role edit in this namespace, as a tenant does.
func (ns *Namespace) Editor(name string, groups ...string) Actor {
	ns.T.Helper()
	a := ns.Actor(name, groups...)
	ns.BindRole(ns.Name, a.Name, "edit",
		authorizationv1.ResourceAttributes{Verb: "create", Group: "templates.v2.stakater.com", Resource: "templates"})
	return a
}

// EditingAccount creates the ServiceAccount "deployer", which has the role edit here and which the
// operator may impersonate.
func (ns *Namespace) EditingAccount() Actor {
	ns.T.Helper()
	ns.Apply(Manifest("ServiceAccount", "name: deployer", ""))
	ns.Permit(ns.Name, controlplane.OperatorUser, "impersonate", "serviceaccounts", "deployer")
	return ns.Editor("system:serviceaccount:" + ns.Name + ":deployer")
}

// Apply applies manifests in the actor's namespace.
func (a Actor) Apply(manifests string) error {
	*a.Warnings = nil
	return controlplane.Apply(a.NS.T.Context(), a.Client, a.NS.Name, a.NS.Expand(manifests))
}

// TryPatch sends a merge patch as a dry run, which admission judges as it does a real request.
func (a Actor) TryPatch(o Object, patch string) error {
	return a.Client.Patch(a.NS.T.Context(), o.Stub(), o.RawPatch(types.MergePatchType, patch), client.DryRunAll)
}

// TryDelete sends a deletion as a dry run.
func (a Actor) TryDelete(o Object) error {
	return a.Client.Delete(a.NS.T.Context(), o.Stub(), client.DryRunAll)
}

// AwaitProtected waits until the API server asks the strict-mode webhook about an object.
func (a Actor) AwaitProtected(o Object) {
	a.NS.T.Helper()
	a.NS.AwaitError(webhookRefusal, func() error { return a.TryDelete(o) })
}

// AwaitError repeats an attempt until it fails with an error that holds the fragment.
func (ns *Namespace) AwaitError(fragment string, attempt func() error) {
	ns.T.Helper()
	Eventually(ns.T, func() error {
		if err := attempt(); err == nil || !strings.Contains(err.Error(), ns.Expand(fragment)) {
			return errors.Join(fmt.Errorf("no error with %q", fragment), err)
		}
		return nil
	})
}

// AssertRefused checks that a webhook, and not RBAC, refused a request, with each fragment in its message.
func (ns *Namespace) AssertRefused(err error, fragments ...string) {
	ns.T.Helper()
	if assert.ErrorContains(ns.T, err, webhookRefusal) {
		for _, fragment := range fragments {
			assert.ErrorContains(ns.T, err, ns.Expand(fragment))
		}
	}
}

// TemplateManifest returns a Template for an actor to apply.
func TemplateManifest(name, spec, body string) string {
	return Manifest("Template", "name: "+name, "spec:\n"+Indent(fmt.Sprintf("%s\ngotemplate: %q", spec, body)))
}

// InstanceManifest returns an instance of the Template "app" for an actor to apply.
func InstanceManifest(name, spec string) string {
	return Manifest("TemplateInstance", "name: "+name, "spec:\n"+Indent("templateRef: {name: app}\n"+spec))
}
