package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/templateoperator/template-operator/pkg/cli/internal/release"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/cli/settings"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

type releaseOptions struct {
	dryRun, yes bool
	namespace   string
}

func releaseCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "release",
		Short: "Take the operator's finalizers and marks off everything, to uninstall it and keep the workloads",
		Long: "Remove the operator's webhook configurations, and take its finalizers, owner references and marks off every\n" +
			"object in the cluster. The CRDs can then be deleted without deleting a workload. Stop the operator first.\n" +
			"If it could not give up its Lease, release waits for that to expire.",
		Example: `  kubectl -n template-operator-system delete deployment template-operator --cascade=foreground
  $0 release --dry-run
  $0 release`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	options, cluster := &releaseOptions{}, bindCluster(command)
	command.Flag("namespace").Hidden = true
	command.Flags().BoolVar(&options.dryRun, "dry-run", false, "only list what would be released")
	command.Flags().BoolVarP(&options.yes, "yes", "y", false, "do not ask first")
	command.Flags().StringVar(&options.namespace, "operator-namespace", "", "look for the manager's Lease in this `namespace` alone")
	command.RunE = func(*cobra.Command, []string) error {
		if cluster.askedNamespace() != "" {
			return errors.New("release covers the whole cluster; remove --namespace")
		}
		config, err := cluster.connect()
		if err != nil {
			return err
		}
		target, err := release.Connect(config)
		if err != nil {
			return err
		}
		return options.run(command, target, config.Host)
	}
	return command
}

func (o *releaseOptions) run(command *cobra.Command, target *release.Cluster, host string) error {
	ctx, out, notes := command.Context(), terminal.New(command.OutOrStdout()), terminal.New(command.ErrOrStderr())
	leases := target.Leases(o.namespace, settings.LeaseName)
	if err := o.checkStopped(ctx, leases, notes); err != nil {
		return err
	}
	plan, err := target.Scan(ctx)
	if err != nil {
		return err
	}
	for _, name := range plan.Webhooks {
		out.Linef("delete   ValidatingWebhookConfiguration %s", name)
	}
	for _, marked := range plan.Objects {
		out.Linef("release  %s", marked.ID)
	}
	for _, cause := range plan.Unsearched {
		notes.Warn(cause.Error())
	}
	work := fmt.Sprintf("%s and %s", messages.Count(len(plan.Objects), "object"), messages.Count(len(plan.Webhooks), "webhook configuration"))
	switch {
	case len(plan.Objects)+len(plan.Webhooks) == 0:
		out.Linef("Found nothing to release.")
	case o.dryRun:
		out.Linef("Would release %s. Nothing was changed.", work)
	default:
		if err := o.confirm(command, fmt.Sprintf("Release %s on %s?", work, host)); err != nil {
			return err
		}
		// A manager may have started while the user was being asked.
		if err := o.checkStopped(ctx, leases, notes); err != nil {
			return err
		}
		var released atomic.Int64
		err := target.Release(ctx, plan, func() { notes.Count("Releasing", int(released.Add(1)), len(plan.Objects)) })
		notes.EndProgress()
		if err != nil {
			return fmt.Errorf("%w\nthe release is incomplete; keep the CRDs, and run it again", err)
		}
		out.Linef("Released %s.", work)
	}
	if len(plan.Unsearched) > 0 {
		return errors.New("some kinds could not be searched; keep the CRDs if any Template rendered those, and run this again once they can be listed")
	}
	return nil
}

// checkStopped fails if a manager is running. A dry run changes nothing, so it warns and does not wait.
func (o *releaseOptions) checkStopped(ctx context.Context, leases *release.Leases, notes *terminal.Screen) error {
	if !o.dryRun {
		return leases.Await(ctx, func(message string) { notes.Linef("%s", terminal.OneLine(message)) })
	}
	err := leases.Check(ctx)
	if errors.As(err, new(*release.HeldError)) {
		notes.Warn(err.Error())
		return nil
	}
	return err
}

func (o *releaseOptions) confirm(command *cobra.Command, question string) error {
	if o.yes {
		return nil
	}
	fmt.Fprintf(command.ErrOrStderr(), "%s [y/N] ", question)
	answer, err := bufio.NewReader(command.InOrStdin()).ReadString('\n')
	if err != nil {
		fmt.Fprintln(command.ErrOrStderr())
	}
	answer = strings.ToLower(strings.TrimSpace(answer))
	if answer != "y" && answer != "yes" {
		return errors.New("nothing was changed; answer y, or pass --yes")
	}
	return nil
}
