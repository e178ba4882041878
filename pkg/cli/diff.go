package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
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

var errNothingToCompare = errors.New("the files hold no Template and no TemplateInstance, TemplateInstanceSet or object of a published kind; name a file that does with -f")

type diffOptions struct {
	manager *settings.Shared
	cluster clusterFlags
	// operator is the operator's user name.
	operator          string
	operatorNamespace string
	differ            diff.Differ
	printer           diff.Printer
	// invalid says of the Templates that do not render with their defaults why that is.
	invalid map[*input.Object]error
}

func diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   diffName + " -f FILE...",
		Short: "Show what applying a Template, an instance, a set or a typed object would do",
		Long: "Show what applying a Template would do to every live instance, or what a new or edited TemplateInstance,\n" +
			"TemplateInstanceSet or object of a published kind would do, by dry runs on the server. Nothing is written, and secret\n" +
			"values are masked. The exit code is 0 if nothing would change, 1 if something would, and 2 on an error. With\n" +
			"--fail-on=failure it is 1 only if something would fail.",
		Example: `  $0 diff -f template.yaml

  # A new or edited instance, against the live Template or against one that comes with it
  $0 diff -f instance.yaml
  $0 diff -f template.yaml -f instance.yaml

  # The same for an object of a kind that a Template publishes
  $0 diff -f webapp.yaml

  # Which namespaces would join a set, leave it or get other values
  $0 diff -f set.yaml

  # For a large fleet: only the summary, which groups equal changes
  $0 diff -f template.yaml --summary

  # In CI: a report for scripts, and a job that fails only if something would fail
  $0 diff -f template.yaml -o json --fail-on=failure > report.json`,
	}
	read, flags := bindFiles(command), command.Flags()
	o := &diffOptions{manager: bindManagerFlags(command, "trusted-namespaces", "workers"), cluster: bindCluster(command), invalid: map[*input.Object]error{}}
	flags.BoolVar(&o.printer.SummaryOnly, "summary", false, "print only the summary or, with -o json, leave out the objects' diffs")
	output := bindChoice(command, "output", "o", "the `format`: text, or json for one document", "text", "json")
	failOn := bindChoice(command, "fail-on", "", "the `result` that gives the exit code 1: change, or failure", "change", "failure")
	bindOperatorNamespace(flags, &o.operatorNamespace)
	flags.StringVar(&o.operator, "operator-user", "", "the `user` to impersonate for the dry runs; by default the operator's")
	command.RunE = func(*cobra.Command, []string) error {
		o.printer.Out, o.printer.Notes = terminal.New(command.OutOrStdout()), terminal.New(command.ErrOrStderr())
		o.differ.Notes = o.printer.Notes
		objects, err := read()
		if err = errors.Join(err, o.manager.Check()); err == nil {
			err = o.run(command.Context(), objects)
		}
		if output.value == "json" {
			err = errors.Join(err, o.differ.Report.WriteJSON(command.OutOrStdout(), o.printer.SummaryOnly, err))
		} else {
			o.printer.Print(&o.differ.Report)
		}
		return cmp.Or(err, o.verdict(failOn.value == "failure"))
	}
	return command
}

// verdict returns the error that gives the exit code 1, or nil.
func (o *diffOptions) verdict(onlyFailures bool) error {
	switch report := &o.differ.Report; {
	case onlyFailures && report.WouldFail:
		o.printer.PrintFailures(report)
		return errDifferent
	case !onlyFailures && report.WouldChange:
		return errDifferent
	}
	return nil
}

func (o *diffOptions) run(ctx context.Context, objects []*input.Object) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	renderers, err := o.manager.NewRenderers()
	if err != nil {
		return err
	}
	defer renderers.Close()
	files, err := o.admit(ctx, objects, renderers)
	if err != nil {
		return err
	}
	config, err := o.cluster.connect()
	if err != nil {
		return err
	}
	config.Wrap(diff.ReadOnly)
	proposals, err := o.propose(ctx, config, files)
	if err != nil {
		return err
	}
	if err := o.wire(ctx, config, renderers, files, proposals); err != nil {
		return err
	}
	return o.differ.Run(ctx)
}

// admit returns the objects without repeats, if all the Templates, instances and sets among them are sound. Only the
// cluster can tell which of the others are typed.
func (o *diffOptions) admit(ctx context.Context, objects []*input.Object, renderers *render.Pool) (files []*input.Object, err error) {
	namespace, err := o.cluster.namespace()
	if err != nil {
		return nil, err
	}
	if objects, err = input.Admit(ctx, objects, namespace); err != nil {
		return nil, err
	}
	var errs, v1alpha1Instances []error
	for _, file := range objects {
		switch elsewhere := o.checkNamespace(file); {
		case !file.Ours():
			files = append(files, file)
		case file.GroupVersionKind().Group != v2alpha1.GroupVersion.Group:
			err := file.Explain(messages.Fieldf("apiVersion", "diff is for %s; compare the output of render instead", v2alpha1.GroupVersion.Group))
			if file.IsTemplate() {
				errs = append(errs, err)
			} else {
				files, v1alpha1Instances = append(files, file), append(v1alpha1Instances, err)
			}
		case elsewhere != nil:
			errs = append(errs, elsewhere)
		case isInstance(file):
			files = append(files, file)
		case file.IsSet():
			files, errs = append(files, file), append(errs, offline.ValidateSet(file, o.manager.Trusted))
		default:
			files, errs = append(files, file), append(errs, o.check(renderers, file))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(files, func(file *input.Object) bool { return isCompared(file) || mayBeTyped(file) }) {
		return nil, cmp.Or(errors.Join(v1alpha1Instances...), errNothingToCompare)
	}
	for _, err := range v1alpha1Instances {
		o.differ.Warn(err.Error())
	}
	return files, nil
}

func (o *diffOptions) checkNamespace(file *input.Object) error {
	if asked := o.cluster.askedNamespace(); asked != "" && asked != file.GetNamespace() {
		return file.Explain(messages.Fieldf("metadata.namespace", "it is %s, and --namespace says %s; remove one", file.GetNamespace(), asked))
	}
	return nil
}

func isInstance(file *input.Object) bool {
	return file.Is(v2alpha1.GroupVersion.Group, "TemplateInstance")
}

func isCompared(file *input.Object) bool {
	return file.Typed != nil || (file.Ours() && !file.IsV1alpha1())
}

// proposeNamespaces adds the Namespaces that an instance may be in, and warns of the objects that are of no use to diff.
func (o *diffOptions) proposeNamespaces(files []*input.Object, proposals *diff.Proposals) error {
	others := 0
	for _, file := range files {
		mayBeInIt := func(user *input.Object) bool {
			return user.IsSet() || ((isInstance(user) || user.Typed != nil) && user.GetNamespace() == file.GetName())
		}
		if file.Is("", "Namespace") && slices.ContainsFunc(files, mayBeInIt) {
			namespace := &corev1.Namespace{}
			if err := file.Into(namespace); err != nil {
				return err
			}
			proposals.Namespaces = append(proposals.Namespaces, namespace)
		} else if !isCompared(file) {
			others++
		}
	}
	if others > 0 {
		o.differ.Warn("only Templates, instances, sets and typed objects are compared, with the live sources; passing over " + messages.Count(others, "other object"))
	}
	return nil
}

func (o *diffOptions) check(renderers *render.Pool, file *input.Object) error {
	if err := offline.Validate(renderers, file, o.manager.Trusted, o.differ.Notes.Warn); err != nil {
		return err
	}
	if err := offline.DryRun(renderers, file); err != nil {
		o.invalid[file] = err
		o.differ.Warn(err.Error())
	}
	return nil
}

func (o *diffOptions) propose(ctx context.Context, config *rest.Config, files []*input.Object) (proposals diff.Proposals, err error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return proposals, err
	}
	for _, file := range files {
		switch {
		case isInstance(file):
			proposal, err := diff.ProposeInstance(ctx, client, file.Written)
			if err != nil {
				return proposals, file.Explain(err)
			}
			proposals.Instances = append(proposals.Instances, proposal)
		case file.IsSet():
			proposal, err := diff.ProposeSet(ctx, client, file.Written)
			if err != nil {
				return proposals, file.Explain(err)
			}
			proposal.Explain, proposals.Sets = file.ExplainLines, append(proposals.Sets, proposal)
		case file.Ours():
			proposal, err := diff.Propose(ctx, client, file.Unstructured)
			if err != nil {
				return proposals, file.Explain(err)
			}
			if cause := o.invalid[file]; cause != nil {
				proposal.SetInvalid(cause)
			}
			proposals.Templates = append(proposals.Templates, proposal)
		}
	}
	return proposals, nil
}
