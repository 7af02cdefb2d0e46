<!--
  For /etc/clickhouse-server/users.d/ of a ClickHouse that has no GRANT.
  No password matches these hashes. Put in your own, and the networks that may connect.
-->
<yandex>
    <profiles>
        <hiccup_writer><allow_ddl>0</allow_ddl></hiccup_writer>
        <hiccup_reader><readonly>2</readonly><allow_ddl>0</allow_ddl></hiccup_reader>
    </profiles>
    <users>
        <hiccup_writer>
            <password_sha256_hex>0000000000000000000000000000000000000000000000000000000000000000</password_sha256_hex>
            <networks><ip>127.0.0.1</ip><ip>::1</ip></networks>
            <profile>hiccup_writer</profile>
            <quota>default</quota>
            <allow_databases><database>hiccup_inbox</database></allow_databases>
        </hiccup_writer>
        <hiccup_reader>
            <password_sha256_hex>0000000000000000000000000000000000000000000000000000000000000000</password_sha256_hex>
            <networks><ip>127.0.0.1</ip><ip>::1</ip></networks>
            <profile>hiccup_reader</profile>
            <quota>default</quota>
            <allow_databases><database>hiccup</database></allow_databases>
        </hiccup_reader>
    </users>
</yandex>
