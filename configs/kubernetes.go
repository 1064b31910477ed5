package configs

var kubernetesKeys = table[Kubernetes]{
	field("registry", matching("", `^[^\s/]+(/[^\s/]+)*/?$`, "a registry's host and path, such as registry.example.com/team, without https://"),
		func(k *Kubernetes) *string { return &k.Registry },
		"repository prefix to which images are pushed"),
	field("insecure_registry", boolean, func(k *Kubernetes) *bool { return &k.InsecureRegistry },
		"allow plain HTTP to the registry"),
	field("namespace", text(""), func(k *Kubernetes) *string { return &k.Namespace },
		"namespace of the pods"),
	field("context", text(""), func(k *Kubernetes) *string { return &k.Context },
		"kubeconfig context to use"),
	field("service_account", text(""), func(k *Kubernetes) *string { return &k.ServiceAccount },
		"service account of the pods"),
	field("node_selector", textMap, func(k *Kubernetes) *map[string]string { return &k.NodeSelector },
		"labels that a node must have"),
	field("tolerations", listOf(tolerationKeys.kind()), func(k *Kubernetes) *[]Toleration { return &k.Tolerations },
		"taints that the pods tolerate"),
	field("pull_secrets", wordsOf(text("")), func(k *Kubernetes) *[]string { return &k.PullSecrets },
		"names of the Secrets with which nodes pull images"),
	field("labels", textMap, func(k *Kubernetes) *map[string]string { return &k.Labels },
		"labels for the pods"),
	field("annotations", textMap, func(k *Kubernetes) *map[string]string { return &k.Annotations },
		"annotations for the pods"),
	field("scratch", size(1).or("auto", 0), func(k *Kubernetes) *int64 { return &k.Scratch },
		"ephemeral storage that a pod requests; auto follows the task's size"),
	field("s3_endpoint", matching("", `^https?://\S+$`, "an http:// or https:// URL"),
		func(k *Kubernetes) *string { return &k.S3Endpoint },
		"the S3 server's URL as pods reach it, if that is not how mrctl does"),
}

var tolerationKeys = table[Toleration]{
	field("key", anyText, func(t *Toleration) *string { return &t.Key }, "the taint's key"),
	field("operator", oneOf("", "Equal", "Exists"), func(t *Toleration) *string { return &t.Operator },
		"whether the taint's value must match"),
	field("value", anyText, func(t *Toleration) *string { return &t.Value }, "the taint's value"),
	field("effect", oneOf("", "NoSchedule", "PreferNoSchedule", "NoExecute"), func(t *Toleration) *string { return &t.Effect },
		"the taint's effect; without it, any"),
}

var anyText = scalar("", *anyScalar(), func(typed string) (string, error) { return typed, nil })
