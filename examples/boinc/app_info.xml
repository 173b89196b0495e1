<!-- For PrimeGrid's project folder, beside a copy of quern that is named genefer. See docs/boinc.md.
     Repeat <app> and <app_version> for each other application. -->
<app_info>
    <file_info>
        <name>genefer</name>
        <executable/>
    </file_info>
    <app>
        <name>genefer20</name>
    </app>
    <app_version>
        <app_name>genefer20</app_name>
        <version_num>414</version_num>
        <platform>x86_64-pc-linux-gnu</platform>
        <plan_class>OCLcudaGFN20</plan_class>
        <api_version>7.20.5</api_version>
        <avg_ncpus>0.5</avg_ncpus>
        <cmdline>-boinc</cmdline>
        <coproc>
            <type>NVIDIA</type>
            <count>1</count>
        </coproc>
        <file_ref>
            <file_name>genefer</file_name>
            <main_program/>
        </file_ref>
    </app_version>
</app_info>
