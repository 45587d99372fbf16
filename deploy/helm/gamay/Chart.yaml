apiVersion: v2
name: gamay
description: A Gamay cluster, on an existing ZooKeeper and S3 bucket
type: application
version: 0.1.0
appVersion: "0.1.0"
