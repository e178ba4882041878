package cli

import (
	"context"

	"github.com/spf13/cobra"
	"k8s.io/client-go/dynamic"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/templateoperator/template-operator/pkg/cli/internal/follow"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
)

func rolloutCommand() *cobra.Command {
	status := &cobra.Command{
		Use:   "status NAME | tis/NAME",
		Short: "Follow the rollout of a Template or a set, and fail if it halts",
		Example: `  kubectl apply -f template.yaml
  $0 rollout status web-app -n platform --timeout=30m

  kubectl apply -f set.yaml
  $0 rollout status tis/baseline -n platform`,
	}
	watch := status.Flags().BoolP("watch", "w", true, "follow the rollout to its end")
	timeout := status.Flags().Duration("timeout", 0, "how long to follow it before failing, or 0 for as long as it takes")
	onRollout(status, func(ctx context.Context, rollout follow.Rollout) error {
		ctx, cancel := watchtools.ContextWithOptionalTimeout(ctx, max(*timeout, 0))
		defer cancel()
		return rollout.Status(ctx, *watch)
	}, templateKind, setKind)
	pause := &cobra.Command{Use: "pause NAME", Short: "Hold every instance of a Template where it is", Example: "  $0 rollout pause web-app -n platform"}
	onRollout(pause, func(ctx context.Context, rollout follow.Rollout) error { return rollout.Pause(ctx, true) }, templateKind)
	resume := &cobra.Command{Use: "resume NAME", Short: "Let a paused rollout go on", Example: "  $0 rollout resume web-app -n platform"}
	onRollout(resume, func(ctx context.Context, rollout follow.Rollout) error { return rollout.Pause(ctx, false) }, templateKind)
	history := &cobra.Command{Use: "history NAME", Short: "List a Template's revisions, and how many instances are on each", Example: "  $0 rollout history web-app -n platform"}
	onRollout(history, func(ctx context.Context, rollout follow.Rollout) error { return rollout.History(ctx) }, templateKind)

	command := &cobra.Command{
		Use:     "rollout",
		Short:   "Follow, pause, resume or undo a Template's rollout",
		Example: "  $0 rollout status web-app -n platform",
	}
	command.AddCommand(status, pause, resume, history, undoCommand())
	return command
}

// onRollout makes a command run on the rollout that its arguments name, and returns its flags for the cluster.
func onRollout(command *cobra.Command, run func(context.Context, follow.Rollout) error, kinds ...namedKind) clusterFlags {
	cluster := bindCluster(command)
	cluster.takesName(command, kinds...)
	command.RunE = func(_ *cobra.Command, args []string) error {
		config, kind, key, err := cluster.locate(args, kinds...)
		if err != nil {
			return err
		}
		client, err := dynamic.NewForConfig(config)
		if err != nil {
			return err
		}
		of := map[namedKind]*follow.Kind{templateKind: follow.OfTemplate, setKind: follow.OfSet}[kind]
		return run(command.Context(), follow.Rollout{Client: client, Key: key, Of: of, Screen: terminal.New(command.OutOrStdout())})
	}
	return cluster
}
