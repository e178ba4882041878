package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
	"github.com/templateoperator/template-operator/pkg/cli/internal/diff"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/cli/internal/offline"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/cli/settings"
	"github.com/templateoperator/template-operator/pkg/render"
	"github.com/templateoperator/template-operator/pkg/status/messages"
)

type diffOptions struct {
	manager *settings.Shared
	cluster clusterFlags
	// operator is the operator's user name.
	operator          string
	operatorNamespace string
	differ            diff.Differ
}

func diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   diffName + " -f FILE...",
		Short: "Show what applying a Template would do to every live instance",
		Long: "Show what applying a Template would do to every live instance, by dry runs on the server. Nothing is written,\n" +
			"and secret values are masked. The exit code is 0 if nothing would change, 1 if something would, and 2 on an error.",
		Example: `  $0 diff -f template.yaml

  # For a large fleet: only the summary, which groups equal changes
  $0 diff -f template.yaml --summary`,
	}
	read, flags := bindFiles(command), command.Flags()
	o := &diffOptions{manager: bindManagerFlags(command, "trusted-namespaces", "workers"), cluster: bindCluster(command)}
	flags.BoolVar(&o.differ.SummaryOnly, "summary", false, "print only the summary")
	flags.StringVar(&o.operatorNamespace, "operator-namespace", "", "the operator's own `namespace`; by default that of its webhook's Service, or "+usualNamespace)
	flags.StringVar(&o.operator, "operator-user", "", "the `user` to impersonate for the dry runs; by default the operator's")
	command.RunE = func(*cobra.Command, []string) error {
		objects, err := read()
		if err = errors.Join(err, o.manager.Check()); err != nil {
			return err
		}
		o.differ.Out, o.differ.Notes = terminal.New(command.OutOrStdout()), terminal.New(command.ErrOrStderr())
		return o.run(command.Context(), objects)
	}
	return command
}

func (o *diffOptions) run(ctx context.Context, objects []*input.Object) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	renderers, err := o.manager.NewRenderers()
	if err != nil {
		return err
	}
	defer renderers.Close()
	files, err := o.templates(ctx, objects, renderers)
	if err != nil {
		return err
	}
	config, err := o.cluster.connect()
	if err != nil {
		return err
	}
	config.Wrap(diff.ReadOnly)
	proposals, err := propose(ctx, config, files)
	if err != nil {
		return err
	}
	if err := o.wire(ctx, config, renderers, proposals); err != nil {
		return err
	}
	different, err := o.differ.Run(ctx)
	if err == nil && different {
		return errDifferent
	}
	return err
}

// templates returns the Templates among the objects, if all of them are sound.
func (o *diffOptions) templates(ctx context.Context, objects []*input.Object, renderers *render.Pool) (files []*input.Object, err error) {
	namespace, err := o.cluster.namespace()
	if err != nil {
		return nil, err
	}
	if objects, err = input.Admit(ctx, objects, namespace); err != nil {
		return nil, err
	}
	var errs []error
	for _, file := range objects {
		switch asked := o.cluster.askedNamespace(); {
		case !file.Ours() || file.GetKind() != "Template":
		case !file.Is(v2alpha1.GroupVersion.Group, "Template"):
			errs = append(errs, file.Explain(messages.Fieldf("apiVersion", "diff is for %s; compare the output of render instead", v2alpha1.GroupVersion.Group)))
		case asked != "" && asked != file.GetNamespace():
			errs = append(errs, file.Explain(messages.Fieldf("metadata.namespace", "it is %s, and --namespace says %s; remove one", file.GetNamespace(), asked)))
		default:
			files, errs = append(files, file), append(errs, o.check(renderers, file))
		}
	}
	if len(errs) == 0 {
		return nil, errors.New("the files hold no Template; name its file with -f")
	}
	if others := len(objects) - len(errs); others > 0 {
		o.differ.Notes.Warn("only Templates are compared, with the live instances and sources; passing over " + messages.Count(others, "other object"))
	}
	return files, errors.Join(errs...)
}

func (o *diffOptions) check(renderers *render.Pool, file *input.Object) error {
	if err := offline.Validate(renderers, file, o.manager.Trusted); err != nil {
		return err
	}
	if err := offline.DryRun(renderers, file); err != nil {
		o.differ.Notes.Warn(err.Error())
	}
	return nil
}

func propose(ctx context.Context, config *rest.Config, files []*input.Object) (proposals []*diff.Proposal, err error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		proposal, err := diff.Propose(ctx, client, file.Unstructured)
		if err != nil {
			return nil, file.Explain(err)
		}
		proposals = append(proposals, proposal)
	}
	return proposals, nil
}
