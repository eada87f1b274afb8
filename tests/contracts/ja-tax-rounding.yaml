# 消費税の端数処理
状態: READY
目的: 消費税を明細ごとではなく、税率ごとに 1 回だけ切り捨てる。
受け入れ基準:
  AC-1: 8% と 10% が混在する請求書で、税率ごとの合計から計算される
  AC-2: 発行済みの請求書の金額は変わらない
変更範囲:
  - billing/tax.kt
  - billing/test/TaxTest.kt
検証計画:
  - "AC-1: ./gradlew :billing:test --tests TaxTest"
  - "AC-2: ./gradlew :billing:test --tests InvoiceSnapshotTest"
リスク: HIGH
設計の自由度: NONE
実装ルート: SOL
レビュールート: SOL
ルーティングの事実:
  sensitive: true
