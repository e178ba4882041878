package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	ctrladmission "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/templateoperator/template-operator/controllers/admission"
	"github.com/templateoperator/template-operator/pkg/certs"
	"github.com/templateoperator/template-operator/pkg/guard"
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
	flags.IntVar(&o.port, "webhook-port", webhook.DefaultPort, "port for the webhooks, when there is no --webhook-url")
	flags.StringVar(&o.service, "webhook-service", "template-operator-webhook", "the Service to make a certificate for, when none is mounted")
	flags.StringVar(&o.certDir, "webhook-cert-dir", "/tmp/k8s-webhook-server/serving-certs", "`folder` in which tls.crt and tls.key may be mounted")
	flags.BoolVar(&o.checkAuthors, "check-authors", true, "admit a spec only if its author holds the rights that it would use")
	flags.StringSliceVar(&o.exempt, "strict-exempt", nil, "users and groups that the strict guard lets through")
	flags.BoolVar(&o.failOpen, "strict-fail-open", false, "allow edits of strict objects while the operator is down")
}

// check also takes the address to listen at from the URL.
func (o *webhookOptions) check() error {
	if o.url == "" {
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

// wireWebhooks serves the webhooks on every replica, and returns the keeper of their configurations.
func (e *engine) wireWebhooks(ctx context.Context) (*guard.Keeper, error) {
	options := &e.options.webhooks
	keeper := &guard.Keeper{
		Cache:    e.mgr.GetClient(),
		Writer:   e.typed.AdmissionregistrationV1().ValidatingWebhookConfigurations(),
		Kinds:    e.catalog,
		Disabled: !options.enabled,
		URL:      options.url,
		Exempt:   options.exempt,
		FailOpen: options.failOpen,
	}
	if keeper.Disabled {
		ctrl.Log.Info("Webhooks are disabled: strict acts as revert, and authors go unchecked")
		if err := keeper.Withdraw(ctx); err != nil {
			ctrl.Log.Error(err, "Could not remove the webhook configurations of an earlier run")
		}
		return keeper, nil
	}
	self, err := e.typed.AuthenticationV1().SelfSubjectReviews().Create(ctx, &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("asking who the operator is: %w", err)
	}
	keeper.Operator = self.Status.UserInfo.Username
	sync, err := admission.KeepConfigurations(e.mgr, keeper)
	if err != nil {
		return nil, err
	}
	e.catalog.OnChange(sync)
	server, err := e.newWebhookServer(ctx, keeper, sync)
	if err != nil {
		return nil, err
	}

	strict := &admission.Strict{Cache: e.mgr.GetClient(), Dynamic: e.clients.As("")}
	server.Register(guard.StrictPath, &webhook.Admission{Handler: strict})
	server.Register(guard.ScalePath, &webhook.Admission{Handler: ctrladmission.HandlerFunc(strict.HandleScale)})
	server.Register(guard.AuthorsPath, &webhook.Admission{Handler: &admission.Authors{
		Cache:     e.mgr.GetClient(),
		Reviews:   e.typed.AuthorizationV1().SubjectAccessReviews(),
		Kinds:     e.catalog,
		Renderers: e.renderers,
		Trust:     e.options.trusted,
		Check:     options.checkAuthors,
		Operator:  keeper.Operator,
	}})
	return keeper, errors.Join(
		e.mgr.Add(server),
		e.mgr.AddReadyzCheck("webhooks", server.StartedChecker()),
		e.mgr.AddReadyzCheck("webhook-configurations", e.configured(keeper)),
	)
}

// configured holds the leader back until it has written the configurations, or failed to.
func (e *engine) configured(keeper *guard.Keeper) func(*http.Request) error {
	return func(*http.Request) error {
		select {
		case <-e.mgr.Elected():
		default:
			if e.options.leaderElect {
				return nil
			}
		}
		if keeper.Condition().Status == "" {
			return errors.New("the webhook configurations are not written yet")
		}
		return nil
	}
}

// newWebhookServer uses mounted certificates if there are any, and else keeps its own.
func (e *engine) newWebhookServer(ctx context.Context, keeper *guard.Keeper, sync func()) (webhook.Server, error) {
	options := &e.options.webhooks
	settings := webhook.Options{Host: options.host, Port: options.port, CertDir: options.certDir}
	if _, err := os.Stat(filepath.Join(options.certDir, "tls.crt")); err == nil {
		// Behind a Service, whoever mounted the certificate also publishes its CA.
		if options.url != "" {
			keeper.CABundle = func() []byte { return mountedRoots(options.certDir) }
		}
		return webhook.NewServer(settings), nil
	}
	rotator := &certs.Rotator{
		Secrets: e.typed.CoreV1(), Watches: e.watches, Namespace: e.options.namespace, OnChange: sync,
		Names: []string{cmp.Or(options.host, options.service+"."+e.options.namespace+".svc")},
	}
	if err := rotator.Load(ctx); err != nil {
		return nil, err
	}
	keeper.CABundle = rotator.CABundle
	settings.TLSOpts = append(settings.TLSOpts, func(config *tls.Config) { config.GetCertificate = rotator.GetCertificate })
	return webhook.NewServer(settings), e.mgr.Add(rotator)
}

// mountedRoots returns ca.crt or, for a certificate that signs itself, tls.crt.
func mountedRoots(dir string) []byte {
	roots, err := os.ReadFile(filepath.Join(dir, "ca.crt"))
	if err != nil {
		roots, _ = os.ReadFile(filepath.Join(dir, "tls.crt")) // The server reports one that cannot be read.
	}
	return roots
}
