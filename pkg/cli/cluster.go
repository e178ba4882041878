package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/metadata"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // A kubeconfig that kubectl takes may name this provider.
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/templateoperator/template-operator/apis/v2alpha1"
)

const completionTimeout = 5 * time.Second

// clusterFlags are kubectl's own. They come from client-go: cli-runtime's bring in kustomize and with it
// Go's plugin support, which makes the manager and every worker a third larger.
type clusterFlags struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides *clientcmd.ConfigOverrides
}

func bindCluster(command *cobra.Command) clusterFlags {
	c := clusterFlags{clientcmd.NewDefaultClientConfigLoadingRules(), &clientcmd.ConfigOverrides{}}
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(c.overrides, command.Flags(), names)
	command.Flags().StringVar(&c.rules.ExplicitPath, "kubeconfig", "", "kubeconfig `file`; by default $KUBECONFIG or ~/.kube/config")
	complete(command, "namespace", c.completeNames(corev1.SchemeGroupVersion.WithResource("namespaces"), false))
	complete(command, "context", func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		config, _ := c.loader().RawConfig() // One that cannot be read has no contexts.
		return slices.Sorted(maps.Keys(config.Contexts)), cobra.ShellCompDirectiveNoFileComp
	})
	return c
}

// bindNamespace is for a command that needs no cluster. It takes the other flags too, as they may pick
// the kubeconfig's namespace, and keeps them out of its help.
func bindNamespace(command *cobra.Command) clusterFlags {
	var own []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { own = append(own, flag.Name) })
	c := bindCluster(command)
	command.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != "namespace" && !slices.Contains(own, flag.Name) })
	command.Flag("namespace").Usage = "the namespace to render in, and that of the objects that name none"
	return c
}

func (c clusterFlags) loader() clientcmd.ClientConfig {
	return clientcmd.NewInteractiveDeferredLoadingClientConfig(c.rules, c.overrides, os.Stdin)
}

// askedNamespace returns the value of -n.
func (c clusterFlags) askedNamespace() string { return c.overrides.Context.Namespace }

func (c clusterFlags) namespace() (string, error) {
	namespace, _, err := c.loader().Namespace()
	if clientcmd.IsEmptyConfig(err) {
		return metav1.NamespaceDefault, nil
	}
	return namespace, err
}

func (c clusterFlags) connect() (*rest.Config, error) {
	config, err := c.loader().ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("there is no kubeconfig; name one with --kubeconfig or KUBECONFIG")
	} else if err != nil {
		return nil, fmt.Errorf("finding a cluster (see --kubeconfig): %w", err)
	}
	// The server's priority and fairness does the throttling. Its warnings may quote a Secret's values.
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	return config, nil
}

// typedClient knows the core kinds, CRDs and those of the v2 API.
func typedClient(config *rest.Config, options client.Options) (client.Client, error) {
	options.Scheme = runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(options.Scheme), apiextensionsv1.AddToScheme(options.Scheme), v2alpha1.AddToScheme(options.Scheme)); err != nil {
		return nil, err
	}
	return client.New(config, options)
}

// namedKind is a kind whose objects a command takes by name. For one that is not of the v2 API, only resource is set,
// as the user wrote it.
type namedKind struct{ kind, resource, short string }

var (
	templateKind = namedKind{"Template", "templates", "tpl"}
	instanceKind = namedKind{"TemplateInstance", "templateinstances", "ti"}
	setKind      = namedKind{v2alpha1.KindSet, v2alpha1.ResourceSets, "tis"}
	// publishedKind stands for any other kind, and must come last.
	publishedKind = namedKind{}
)

// resolve asks the cluster for a published kind, and takes the names for it that kubectl does.
func (k namedKind) resolve(config *rest.Config) (gvk schema.GroupVersionKind, resource schema.GroupVersionResource, err error) {
	if k.kind != "" {
		return v2alpha1.GroupVersion.WithKind(k.kind), v2alpha1.GroupVersion.WithResource(k.resource), nil
	}
	served, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return gvk, resource, err
	}
	groups, err := restmapper.GetAPIGroupResources(served)
	if err != nil {
		return gvk, resource, fmt.Errorf("discovering the cluster's kinds: %w", err)
	}
	mapper := restmapper.NewDiscoveryRESTMapper(groups)
	versioned, unversioned := schema.ParseResourceArg(k.resource)
	if resource, err = mapper.ResourceFor(unversioned.WithVersion("")); err != nil && versioned != nil {
		resource, err = mapper.ResourceFor(*versioned)
	}
	if err != nil {
		return gvk, resource, fmt.Errorf("the cluster has no kind %q; kubectl api-resources lists those that it has", k.resource)
	}
	gvk, err = mapper.KindFor(resource)
	return gvk, resource, err
}

// parseName reads "NAME", "ti/NAME" or "ti NAME", as kubectl does. A name alone is of the first kind.
func parseName(args []string, kinds []namedKind) (kind namedKind, name string, ok bool) {
	words := strings.Split(strings.Join(args, "/"), "/")
	if len(words) == 1 {
		return kinds[0], words[0], true
	}
	typed, group, _ := strings.Cut(strings.ToLower(words[0]), ".")
	// The group may be cut short or left out, and may follow the version.
	ours := strings.HasPrefix(v2alpha1.GroupVersion.Group, strings.TrimPrefix(group, v2alpha1.GroupVersion.Version+"."))
	for _, k := range kinds {
		switch {
		case len(words) != 2 || typed == "":
		case k == publishedKind:
			return namedKind{resource: strings.ToLower(words[0])}, words[1], true
		case ours && slices.Contains([]string{k.resource, strings.ToLower(k.kind), k.short}, typed):
			return k, words[1], true
		}
	}
	return namedKind{}, "", false
}

// takesName makes a command take the name of one object of the kinds.
func (c clusterFlags) takesName(command *cobra.Command, kinds ...namedKind) {
	command.ValidArgsFunction = func(command *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
		kind, _, ok := parseName(slices.Concat(args, []string{prefix}), kinds)
		config, err := c.connect()
		if !ok || err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		config.Timeout = completionTimeout
		_, resource, err := kind.resolve(config)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return c.completeNames(resource, true)(command, args, prefix)
	}
	command.Args = func(_ *cobra.Command, args []string) error {
		if _, name, _ := parseName(args, kinds); name != "" {
			return nil
		}
		wanted := "the name of one " + kinds[0].kind
		for _, other := range kinds[1:] {
			wanted += fmt.Sprintf(", or %s/NAME for a %s", cmp.Or(other.short, "KIND"), cmp.Or(other.kind, "published kind"))
		}
		return fmt.Errorf("give %s, and its namespace with -n; see %s --help", wanted, command.CommandPath())
	}
}

// locate connects, and returns the kind and the key for the arguments of takesName.
func (c clusterFlags) locate(args []string, kinds ...namedKind) (config *rest.Config, kind namedKind, key types.NamespacedName, err error) {
	kind, key.Name, _ = parseName(args, kinds)
	if config, err = c.connect(); err == nil {
		key.Namespace, err = c.namespace()
	}
	return config, kind, key, err
}

// completeNames offers the names of a resource's objects, after any "ti/" that was typed, or nothing if they cannot be listed.
func (c clusterFlags) completeNames(resource schema.GroupVersionResource, namespaced bool) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, prefix string) (names []string, _ cobra.ShellCompDirective) {
		config, err := c.connect()
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		config.Timeout = completionTimeout
		namespace := ""
		if namespaced {
			namespace, _ = c.namespace() // It comes from the configuration that was just read.
		}
		client, err := metadata.NewForConfig(config)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		if list, err := client.Resource(resource).Namespace(namespace).List(command.Context(), metav1.ListOptions{}); err == nil {
			for _, item := range list.Items {
				names = append(names, prefix[:strings.Index(prefix, "/")+1]+item.Name)
			}
		}
		return slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, prefix) }), cobra.ShellCompDirectiveNoFileComp
	}
}

func complete(command *cobra.Command, flag string, offer cobra.CompletionFunc) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, offer))
}
