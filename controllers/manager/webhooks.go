package manager

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/templateoperator/template-operator/controllers/admission"
	v1controller "github.com/templateoperator/template-operator/controllers/v1alpha1"
	"github.com/templateoperator/template-operator/pkg/webhook"
	"github.com/templateoperator/template-operator/pkg/webhook/certs"
)

type webhookOptions struct {
	enabled      bool
	url          string
	host         string
	port         int
	service      string
	certDir      string
	checkAuthors bool
	exempt       []string
	failOpen     bool
}

func (o *webhookOptions) bind(flags *pflag.FlagSet) {
	flags.BoolVar(&o.enabled, "enable-webhooks", true, "serve the webhooks; without them strict acts as revert, and authors go unchecked")
	flags.StringVar(&o.url, "webhook-url", "", "outside a cluster: listen at this https://HOST:PORT, and create the webhook configurations for it")
	flags.StringVar(&o.host, "webhook-host", "", "`address` to listen at for the webhooks, when there is no --webhook-url; by default all")
	flags.IntVar(&o.port, "webhook-port", ctrlwebhook.DefaultPort, "port for the webhooks, when there is no --webhook-url")
	flags.StringVar(&o.service, "webhook-service", "template-operator-webhook", "the Service to make a certificate for, when none is mounted")
	flags.StringVar(&o.certDir, "webhook-cert-dir", "/tmp/k8s-webhook-server/serving-certs", "`folder` in which tls.crt and tls.key may be mounted")
	flags.BoolVar(&o.checkAuthors, "check-authors", true, "admit a spec only if its author holds the rights that it would use")
	flags.StringSliceVar(&o.exempt, "strict-exempt", nil, "users and groups that the strict webhook lets through")
	flags.BoolVar(&o.failOpen, "strict-fail-open", false, "allow edits of strict objects while the operator is down")
}

// check also takes the address to listen at from the URL.
func (o *webhookOptions) check() error {
	for i, name := range o.exempt {
		o.exempt[i] = strings.TrimSpace(name)
	}
	if o.url == "" {
		// The server would take 0 for its default, and a negative port for "do not listen".
		if o.port < 1 || o.port > math.MaxUint16 {
			return fmt.Errorf("--webhook-port is %d; expected 1 to %d", o.port, math.MaxUint16)
		}
		return nil
	}
	o.url = strings.TrimSuffix(o.url, "/")
	parsed, err := url.Parse(o.url)
	if err == nil {
		o.host = parsed.Hostname()
		o.port, err = strconv.Atoi(parsed.Port())
	}
	if err != nil || o.host == "" || o.port < 1 || o.url != "https://"+parsed.Host {
		return fmt.Errorf("--webhook-url is %q; expected https://HOST:PORT", o.url)
	}
	return nil
}

// wireWebhooks serves the webhooks on every replica, and returns what keeps their configurations.
func (w *wiring) wireWebhooks(ctx context.Context) (*webhook.Configurations, error) {
	options := &w.options.webhooks
	configurations := &webhook.Configurations{
		Cache:     w.mgr.GetClient(),
		Instances: w.index,
		Writer:    w.typed.Admission.ValidatingWebhookConfigurations(),
		Kinds:     w.catalog,
		Disabled:  !options.enabled,
		URL:       options.url,
		Exempt:    options.exempt,
		FailOpen:  options.failOpen,
	}
	requestSync, err := admission.SetupConfigurations(w.mgr, configurations, w.options.resyncInterval)
	if err := errors.Join(err, w.mgr.AddReadyzCheck("webhook-configurations", w.configured(configurations))); err != nil {
		return nil, err
	}
	if configurations.Disabled {
		return configurations, w.wireDisabledWebhooks(ctx, configurations, requestSync)
	}
	w.catalog.OnChange(requestSync)
	self, err := w.typed.Authentication.SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("asking who the operator is: %w", err)
	}
	configurations.Operator = self.Status.UserInfo.Username
	source, err := w.certificates(ctx, requestSync)
	if err != nil {
		return nil, err
	}
	configurations.CABundle = source.CABundle
	server := w.newWebhookServer(source)

	strict := &admission.Strict{Cache: w.mgr.GetClient(), Dynamic: w.clients.As(""), Revisions: w.revisions}
	authors := &admission.Authors{
		Cache:     w.mgr.GetClient(),
		Dynamic:   strict.Dynamic,
		Sets:      w.sets,
		Reviews:   w.typed.Authorization.SubjectAccessReviews(),
		Kinds:     w.catalog,
		Renderers: w.renderers,
		Revisions: w.revisions,
		Trust:     w.options.Trusted,
		Check:     options.checkAuthors,
		Operator:  configurations.Operator,
	}
	server.Register(webhook.AuthorsPath, admission.Counted("authors", authors.Handle))
	server.Register(webhook.StrictPath, admission.Counted("strict", strict.Handle))
	server.Register(webhook.ScalePath, admission.Counted("scale", strict.HandleScale))
	guard := &admission.Guard{Sets: w.sets, Dynamic: strict.Dynamic, Reviews: authors.Reviews}
	server.Register(webhook.SetsPath, admission.Counted("sets", guard.HandleSets))
	server.Register(webhook.KindsPath, admission.Counted("kinds", guard.HandleKinds))
	if w.options.v1alpha1 {
		configurations.Additional = v1controller.ServeWebhooks(server, w.mgr.GetAPIReader())
	}
	return configurations, errors.Join(w.mgr.Add(source), w.mgr.Add(server), w.mgr.AddReadyzCheck("webhooks", server.StartedChecker()))
}

// newWebhookServer returns a server with no handlers yet.
func (w *wiring) newWebhookServer(source certificateSource) ctrlwebhook.Server {
	server := ctrlwebhook.NewServer(ctrlwebhook.Options{
		Host: w.options.webhooks.host, Port: w.options.webhooks.port,
		TLSOpts: []func(*tls.Config){func(config *tls.Config) { config.GetCertificate = source.GetCertificate }},
	})
	return drainingServer{Server: server, stopping: w.stopping}
}

// configured holds the leader back until it has written the configurations, or failed to.
func (w *wiring) configured(configurations *webhook.Configurations) func(*http.Request) error {
	return func(*http.Request) error {
		select {
		case <-w.mgr.Elected():
		default:
			if w.options.leaderElect {
				return nil
			}
		}
		if !configurations.Synced() {
			return errors.New("the webhook configurations are not written yet")
		}
		return nil
	}
}

type certificateSource interface {
	manager.Runnable
	GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error)
	CABundle() []byte
}

// certificates uses mounted ones if there are any, and else keeps its own.
func (w *wiring) certificates(ctx context.Context, onChange func()) (certificateSource, error) {
	options := &w.options.webhooks
	if mounted, err := certs.Mount(options.certDir, onChange); !errors.Is(err, certs.ErrNotMounted) {
		return mounted, err
	}
	name := options.service + "." + w.options.namespace + ".svc"
	if options.url != "" {
		name = options.host
	}
	rotator := &certs.Rotator{
		Secrets: w.typed.Core, Watches: w.watches, Namespace: w.options.namespace, Names: []string{name}, OnChange: onChange,
	}
	return rotator, rotator.Load(ctx)
}
