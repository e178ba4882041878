package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/transport"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/cli/internal/diff"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/engine"
	"github.com/templateoperator/template-operator/pkg/instanceset"
	"github.com/templateoperator/template-operator/pkg/inventory"
	"github.com/templateoperator/template-operator/pkg/kube/discovery"
	"github.com/templateoperator/template-operator/pkg/kube/rbac"
	"github.com/templateoperator/template-operator/pkg/kube/secretstore"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/rollout"
	v2spec "github.com/templateoperator/template-operator/pkg/spec/v2alpha1"
)

// wire gives the differ an engine like the manager's, and the cluster to preview with it.
func (o *diffOptions) wire(ctx context.Context, config *rest.Config, renderers *render.Pool, files []*input.Object, proposals diff.Proposals) error {
	shared, err := o.actAsOperator(ctx, config)
	if err != nil {
		return err
	}
	typed, err := rbac.NewTyped(config, shared)
	if err != nil {
		return err
	}
	e := &engine.Engine{
		Renderers: renderers, Charts: charts.NewFetcher(ctx, o.manager.Charts),
		Rights: rbac.NewOperator(typed.Authorization.SelfSubjectAccessReviews()),
	}
	if e.Key, err = secretstore.ReadKey(ctx, typed.Core.Secrets(o.operatorNamespace)); apierrors.IsNotFound(err) {
		return fmt.Errorf("no operator has run in namespace %s; name its namespace with --operator-namespace", o.operatorNamespace)
	} else if err != nil {
		return fmt.Errorf("reading the operator's state, without which generated values would show as changes: %w", err)
	}
	if e.Clients, err = rbac.NewClients(config, shared); err != nil {
		return err
	}
	if e.Kinds, err = discovery.NewCatalog(typed.Discovery); err != nil {
		return err
	}
	watches := watch.NewHub(ctx, watch.Options{Client: e.Clients.As})
	if e.Records, err = secretstore.NewRecords(ctx, watches, e.Clients.As(""), o.operatorNamespace); err != nil {
		return err
	}
	live, err := typedClient(config, client.Options{HTTPClient: shared})
	if err != nil {
		return err
	}
	if o.differ.Revisions, err = rollout.NewStore(ctx, watches, e.Clients.As(""), o.operatorNamespace); err != nil {
		return fmt.Errorf("reading the revisions that instances are held on or pinned to: %w", err)
	}
	publisher := &diff.Publisher{Live: live, Kinds: e.Kinds, Revisions: o.differ.Revisions, Key: e.Key}
	if err := o.proposeTyped(ctx, config, publisher, files, &proposals); err != nil {
		return err
	}
	if err := o.proposeNamespaces(files, &proposals); err != nil {
		return err
	}
	sets := instanceset.Registry{Trust: o.manager.Trusted, Key: e.Key, Revisions: o.differ.Revisions}
	if o.differ.Cluster, err = diff.ReadCluster(ctx, live, proposals, sets); err != nil {
		return err
	}
	e.Objects = inventory.NewStore(ctx, e.Clients.As(""), &discovery.Definitions{Kinds: e.Kinds, Cache: live, Server: live})
	e.Terminating = o.differ.Cluster.Terminating
	o.differ.Engine, o.differ.Workers = e, o.manager.Workers
	o.differ.Inputs = v2spec.Cluster{Watches: watches, Kinds: e.Kinds, Rights: e.Rights, Trust: o.manager.Trusted}
	return nil
}

// actAsOperator finds the installation, and returns a client that impersonates its user if that is
// allowed. Only so does a dry run meet the operator's limits, and pass the strict webhook.
func (o *diffOptions) actAsOperator(ctx context.Context, config *rest.Config) (*http.Client, error) {
	own, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	typed, err := rbac.NewTyped(config, own)
	if err != nil {
		return nil, err
	}
	installed, err := findInstallation(ctx, typed.Admission, o.operatorNamespace)
	if err != nil {
		return nil, err
	}
	o.differ.StrictEnforced, o.operatorNamespace = installed.Strict, installed.Namespace
	operator := cmp.Or(o.operator, installed.Operator)

	acting := &http.Client{Transport: transport.NewImpersonatingRoundTripper(transport.ImpersonationConfig{UserName: operator}, own.Transport)}
	asOperator, err := rbac.NewTyped(config, acting)
	if err != nil {
		return nil, err
	}
	// One impersonation replaces another, so without this question --as would limit nothing.
	may, err := rbac.NewOperator(typed.Authorization.SelfSubjectAccessReviews()).CanActAs(ctx, operator)
	if may {
		_, err = asOperator.Core.Namespaces().List(ctx, metav1.ListOptions{Limit: 1})
	}
	o.differ.AsOperator = may && err == nil
	switch {
	case o.differ.AsOperator:
		return acting, nil
	case err != nil && !apierrors.IsForbidden(err):
		return nil, err
	}
	o.differ.Warn(fmt.Sprintf("cannot act as the operator (%s), so the dry runs use your own rights", operator))
	return own, nil
}
