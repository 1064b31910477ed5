# Runs mrctl itself in the cluster. It needs rbac.yaml, an image that has mrctl
# on its PATH with the Linux workers of a release archive beside it, and these:
#
#   kubectl create configmap mrctl-job --from-file=job.yaml
#   kubectl create secret generic mrctl-s3 --from-literal=AWS_ACCESS_KEY_ID=... --from-literal=AWS_SECRET_ACCESS_KEY=...
#   kubectl create secret docker-registry mrctl-registry ...    # if the registry asks for a login
#
# A pod that is evicted or killed is replaced, and the new one resumes from work_dir.
apiVersion: batch/v1
kind: Job
metadata:
  name: mrctl
spec:
  backoffLimit: 4
  podFailurePolicy:
    rules:
      - action: Ignore
        onPodConditions: [{type: DisruptionTarget}]
      # mrctl has already tried its tasks again.
      - action: FailJob
        onExitCodes: {containerName: mrctl, operator: In, values: [1]}
  template:
    spec:
      serviceAccountName: mrctl
      restartPolicy: Never
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: mrctl
          image: registry.example.com/team/mrctl-cli:latest
          command: [mrctl, run, --config, /work/job.yaml, --runtime, kubernetes]
          workingDir: /work
          envFrom:
            - secretRef: {name: mrctl-s3, optional: true}
          env:
            - {name: HOME, value: /work}
            - {name: DOCKER_CONFIG, value: /registry}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {cpu: "2", memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: work, mountPath: /work}
            - {name: job, mountPath: /work/job.yaml, subPath: job.yaml}
            - {name: tmp, mountPath: /tmp}
            - {name: registry, mountPath: /registry}
      volumes:
        - {name: work, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - {name: job, configMap: {name: mrctl-job}}
        - name: registry
          secret:
            secretName: mrctl-registry
            optional: true
            items: [{key: .dockerconfigjson, path: config.json}]
