package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"k8s.io/client-go/dynamic"
	admissionclient "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"

	"github.com/templateoperator/template-operator/pkg/cli/internal/follow"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/kube/watch"
	"github.com/templateoperator/template-operator/pkg/rollout"
)

func undoCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "undo NAME",
		Short: "Put an earlier revision of a Template back",
		Example: `  $0 rollout undo web-app -n platform
  $0 rollout undo web-app -n platform --to-revision=3 --dry-run > template.yaml`,
	}
	var undo follow.Undo
	var operatorNamespace string
	command.Flags().StringVar(&undo.To, "to-revision", "", "the `number` or name of a revision in the history; by default the last valid one before the current")
	command.Flags().BoolVar(&undo.DryRun, "dry-run", false, "print the Template, and change nothing")
	bindOperatorNamespace(command.Flags(), &operatorNamespace)
	var cluster clusterFlags
	cluster = onRollout(command, func(ctx context.Context, of follow.Rollout) error {
		undo.Rollout, undo.Notes = of, terminal.New(command.ErrOrStderr())
		undo.Revisions = func(ctx context.Context) (*rollout.Store, error) {
			return cluster.openRevisions(ctx, of.Client, operatorNamespace)
		}
		return undo.Run(ctx)
	}, templateKind)
	return command
}

// openRevisions reads the operator's stored revisions. If its namespace is not given, the webhooks tell it.
func (c clusterFlags) openRevisions(ctx context.Context, client dynamic.Interface, namespace string) (*rollout.Store, error) {
	config, err := c.connect()
	if err != nil {
		return nil, err
	}
	admission, err := admissionclient.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	installed, err := findInstallation(ctx, admission, namespace)
	if err != nil {
		return nil, err
	}
	watches := watch.NewHub(ctx, watch.Options{Client: func(string) dynamic.Interface { return client }})
	store, err := rollout.NewStore(ctx, watches, client, installed.Namespace)
	if err != nil {
		return nil, fmt.Errorf("the history's revisions are Secrets in the operator's namespace, which you must be able to list and watch: %w", err)
	}
	return store, nil
}
