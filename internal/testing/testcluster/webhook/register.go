package webhook

import (
	"context"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

// probeResource is reviewed too, to learn when the server has picked up the configuration.
const probeResource = "limitranges"

func (w *Webhook) register(ctx context.Context, client kubernetes.Interface, authority []byte) error {
	hook, meta := w.describe(authority), metav1.ObjectMeta{GenerateName: w.options.Namespace + "-"}
	if !w.options.Mutating {
		return create(ctx, w, client.AdmissionregistrationV1().ValidatingWebhookConfigurations(),
			&registrationv1.ValidatingWebhookConfiguration{ObjectMeta: meta, Webhooks: []registrationv1.ValidatingWebhook{hook}})
	}
	return create(ctx, w, client.AdmissionregistrationV1().MutatingWebhookConfigurations(),
		&registrationv1.MutatingWebhookConfiguration{ObjectMeta: meta, Webhooks: []registrationv1.MutatingWebhook{{
			Name: hook.Name, ClientConfig: hook.ClientConfig, Rules: hook.Rules, NamespaceSelector: hook.NamespaceSelector,
			SideEffects: hook.SideEffects, AdmissionReviewVersions: hook.AdmissionReviewVersions,
		}}})
}

func (w *Webhook) describe(authority []byte) registrationv1.ValidatingWebhook {
	return registrationv1.ValidatingWebhook{
		Name:         "review.webhook.test",
		ClientConfig: registrationv1.WebhookClientConfig{URL: new("https://" + w.address), CABundle: authority},
		Rules: []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create, registrationv1.Update},
			Rule: registrationv1.Rule{
				APIGroups: []string{"*"}, APIVersions: []string{"*"},
				Resources: append([]string{probeResource}, w.options.Resources...),
				Scope:     new(registrationv1.NamespacedScope), // A selector does not hold back cluster-scoped objects.
			},
		}},
		NamespaceSelector:       &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: w.options.Namespace}},
		SideEffects:             new(registrationv1.SideEffectClassNone),
		AdmissionReviewVersions: []string{"v1"},
	}
}

type configurations[T metav1.Object] interface {
	Create(context.Context, T, metav1.CreateOptions) (T, error)
	Delete(context.Context, string, metav1.DeleteOptions) error
}

func create[T metav1.Object](ctx context.Context, w *Webhook, client configurations[T], configuration T) error {
	created, err := client.Create(ctx, configuration, metav1.CreateOptions{})
	w.unregister = func(ctx context.Context) error { return client.Delete(ctx, created.GetName(), metav1.DeleteOptions{}) }
	return err
}

func (w *Webhook) awaitProbe(ctx context.Context, client kubernetes.Interface) error {
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := client.CoreV1().LimitRanges(w.options.Namespace).Create(ctx,
			&corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return w.probed.Load(), err
	})
}
