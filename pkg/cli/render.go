package cli

import (
	"errors"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/templateoperator/template-operator/pkg/charts"
	"github.com/templateoperator/template-operator/pkg/cli/internal/input"
	"github.com/templateoperator/template-operator/pkg/cli/internal/offline"
	"github.com/templateoperator/template-operator/pkg/cli/internal/terminal"
	"github.com/templateoperator/template-operator/pkg/kube/object"
)

var renderWords = offline.Words{
	Within: "among the files", ForObject: "with -f", ForTemplate: "with -f", ForValue: "with --set", Namespace: "--namespace", Chart: "--chart",
}

const renderExamples = `  # A Template with its defaults, one of them changed
  $0 render -f template.yaml --set replicas=3 -n shop

  # An instance, with the Secrets and ConfigMaps that it reads
  $0 render -f template.yaml -f instance.yaml -f sources.yaml

  # An object of the kind that the Template publishes
  $0 render -f template.yaml -f webapp.yaml

  # A set, in each namespace of the cluster that it selects
  kubectl get namespaces -o yaml | $0 render -f template.yaml -f set.yaml -f -

  # An instance, and the instances that it renders
  $0 render -f stack.yaml -f database.yaml -f instance.yaml --children

  # A chart that is not published yet
  $0 render -f template.yaml --chart ./charts/web

  # Give the operator the rights that these objects need
  $0 render -f template.yaml --rbac | kubectl apply -f -`

func renderCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "render -f FILE...",
		Short: "Print the objects that a Template renders, without a cluster",
		Long: "Print the objects of every instance and set in the files or, if there is none, of every Template with its defaults.\n" +
			"An object of a kind that one of the Templates publishes, such as a WebApp, counts as an instance.\n" +
			"The other objects in the files stand in for the cluster: valueFrom reads them, and a set selects among the Namespaces.",
		Example: renderExamples,
	}
	renderer, flags := &offline.Renderer{Words: renderWords}, command.Flags()
	read, output, options, cluster := bindFiles(command), bindFormat(command), bindManagerFlags(command), bindNamespace(command)
	flags.BoolVar(&renderer.ForRole, "rbac", false, "print instead the ClusterRoles that the operator needs for the objects, those of children and a published kind, and tenants' roles for that kind")
	flags.BoolVar(&renderer.Children, "children", false, "render also the instances, sets and objects of published kinds that are rendered, if their Templates are given")
	chart := flags.String("chart", "", "a chart's folder or archive at this `path`, to render in place of the repository's")
	flags.StringArrayVar(&renderer.Set, "set", nil, "a parameter's value, as `NAME=VALUE`; repeat it for more")
	flags.StringVar(&renderer.KubeVersion, "kube-version", "", "the Kubernetes `version` that a chart sees; by default the one that this program was built for")
	flags.StringSliceVar(&renderer.APIVersions, "api-versions", nil, "the API versions that a chart sees; by default Helm's own")
	command.RunE = func(*cobra.Command, []string) error {
		objects, err := read()
		if err = errors.Join(err, options.Check()); err != nil {
			return err
		}
		if renderer.Fallback, err = cluster.namespace(); err != nil {
			return err
		}
		if flags.Changed("chart") {
			if err := renderer.ReadChart(*chart, options.Charts); err != nil {
				return err
			}
		}
		if renderer.Pool, err = options.NewRenderers(); err != nil {
			return err
		}
		defer renderer.Pool.Close()
		renderer.Namespace, renderer.Limits = cluster.askedNamespace(), options.Limits
		renderer.Charts, renderer.Warn = charts.NewFetcher(command.Context(), options.Charts), terminal.New(command.ErrOrStderr()).Warn
		outputs, err := renderer.Render(command.Context(), objects)
		switch {
		case err != nil:
			return err
		case renderer.ForRole:
			return output.print(command.OutOrStdout(), renderer.Roles(outputs))
		}
		return output.print(command.OutOrStdout(), distinct(outputs))
	}
	return command
}

// distinct gives an object once, however many instances render the same.
func distinct(outputs []*offline.Output) (objects []*unstructured.Unstructured) {
	seen := sets.Set[string]{}
	for _, out := range outputs {
		for _, u := range out.Objects {
			if text := string(object.Encode(u.Object)); !seen.Has(text) {
				seen.Insert(text)
				objects = append(objects, u)
			}
		}
	}
	return objects
}

func buildCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "build -f FILE...",
		Short: "Inline the files that Templates include",
		Long: "Print the objects in the files, with each Template's spec.status.include replaced by the fields of that file.\n" +
			"The path is relative to the Template's own file.",
		Example: "  $0 build -f template.yaml | kubectl apply -f -",
	}
	read, output := bindFiles(command), bindFormat(command)
	command.RunE = func(*cobra.Command, []string) error {
		objects, err := read()
		if err != nil {
			return err
		}
		if len(objects) == 0 {
			return errors.New("the files hold no objects")
		}
		built := make([]*unstructured.Unstructured, len(objects))
		for i, o := range objects {
			built[i] = o.DeepCopy()
		}
		// The copies are printed, since they have no defaults or namespace added.
		if _, err := input.Admit(command.Context(), objects, "default"); err != nil {
			return err
		}
		return output.print(command.OutOrStdout(), built)
	}
	return command
}
